YAML keeps spelling and order, and anchors stay within their source:
  sources:
  - data:
      app.yaml: |
        version: 1.10
        mode: 0644
        flag: on
        quoted: "true"
        day: 2026-01-02
        id: 12345678901234567890
        defaults: &d {pool: 5}
        db: {<<: *d, host: a}
        old: 1
  - data:
      app.yaml: |
        ---
        extra: 1
        defaults: {pool: 9}
        db: {host: b}
        old: null

JSON from Windows:
  sources:
  - data: {Settings.JSON: "\uFEFF{\r\n  \"Log\": {\"Level\": \"Info\"}, // why\r\n  \"Url\": \"a?b=1&c=<2>\",\r\n}"}
  - data: {Settings.JSON: '{"Log": {"Level": "Debug"}}'}

TOML:
  sources:
  - data: {app.toml: "mask = 0o644\n[db]\nhost = 'a'\n"}
  - data: {app.toml: "since = 2026-01-02\ndb.pool = 1_000\n"}

properties, where a map becomes dotted names:
  sources:
  - data: {app.properties: "# base\nurl=${host}/x\nport = 80\ndb.host=a\n"}
  - data: {app.properties: "port: 8080\n"}
  - data: {app.properties: {db: {host: b, pool: 5}, url: null}}

dotenv:
  sources:
  - data: {.env: "export A=1\nB='two words'\n"}
  - data: {.env: "A=\"$HOME\" # c\n"}
  - data: {.env: {C: a $literal}}

a registry's entry is replaced whole:
  sources:
  - data: {.dockerconfigjson: '{"auths": {"r1": {"auth": "b2xk", "identitytoken": "old"}, "r2": {"auth": "dHdv"}}}'}
  - data: {.dockerconfigjson: '{"auths": {"r1": {"auth": "bmV3"}}}'}

certificates are joined, and never conflict:
  files: {"*.crt": PEM}
  failOnConflict: true
  sources:
  - data: {ca.crt: "-----BEGIN CERTIFICATE-----\nQUFB\n-----END CERTIFICATE-----"}
  - data: {ca.crt: ""}
  - data: {ca.crt: "-----BEGIN CERTIFICATE-----\nQkJC\n-----END CERTIFICATE-----\n-----BEGIN CERTIFICATE-----\nQU\nFB\n-----END CERTIFICATE-----\n"}

an empty file adds nothing:
  failOnConflict: true
  sources:
  - data: {a.yaml: "# to come", b.json: "", c.yaml: "# only this"}
  - data: {a.yaml: "k: 1", b.json: "[1]", c.yaml: ""}
  - data: {a.yaml: "---", b.json: "// none"}

a key that one source holds is not read:
  sources:
  - data: {t.yaml: "# kept\nname: {{ .Name }\r\n"}
  - data: {k: v}

the first rule that matches counts:
  files: {raw.yaml: Text, "*": YAML}
  sources:
  - data: {raw.yaml: "a: 1\n---\n", config: "a: x"}
  - data: {raw.yaml: "b: 1\n---\n", config: "a: 'k: v'"}

every top-level value becomes text:
  sources:
  - data: {mode: 0644, flag: True, none: null, list: [1, a], a.yaml: {k: [1]}, a.json: {mode: 0644}}

a broken file:
  sources:
  - data: {app.yaml: "a: 1\n"}
  - data: {app.yaml: "a: 1\nb: 2\n  c: 3\n"}

several documents:
  sources:
  - data: {all.yaml: "a: 1\n---\nb: 2\n"}
  - data: {all.yaml: "c: 3\n"}

a conflict:
  failOnConflict: true
  sources:
  - data: {app.yaml: "db: {host: a, port: 1}"}
  - data: {app.yaml: "db: {host: b, port: 1}"}

a conflict on a key that was read from inside a file:
  failOnConflict: true
  sources:
  - {data: {tokens.json: '{"s3cr3t": "a"}'}, from: /tokens.json}
  - {data: {tokens.json: '{"s3cr3t": "b"}'}, from: /tokens.json}

a private key, even from one source:
  files: {ca.crt: PEM}
  sources:
  - data: {ca.crt: "\n-----BEGIN RSA PRIVATE KEY-----\nQUFB\n-----END RSA PRIVATE KEY-----"}

a private key that is set:
  files: {ca.crt: PEM}
  sources:
  - data: {ca.crt: ""}
  set: {/ca.crt/-: "-----BEGIN PRIVATE KEY-----"}

a missing path:
  sources:
  - {data: {app.yaml: "a: 1"}, from: /app.yaml/db/host, into: /host}

a path into text:
  sources:
  - {data: {config: "a: 1"}, from: /config/a, into: /a}

a path into a broken file:
  sources:
  - {data: {app.json: "{\n,}"}, from: /app.json/a, into: /a}

a missing key:
  sources:
  - {data: {a: x}, keys: [a, b]}

a string at the root:
  sources:
  - {data: {a: x}, from: /a}

into text:
  sources:
  - data: {config: "a: 1"}
  - {data: 1, into: /config/b}

into a list:
  sources:
  - data: {app.yaml: "l: [1]"}
  - {data: 1, into: /app.yaml/l/name}

a value that the file cannot hold:
  sources:
  - data: {app.toml: "[db]\nhost = 'a'"}
  - {data: {pool: null}, into: /app.toml/db}
  - {data: {port: 1}, into: /app.toml/db}

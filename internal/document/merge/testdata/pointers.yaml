a subtree, a renamed key and a value inside a file:
  sources:
  - data: &base {app.yaml: "a: {x: 1}\ndatabase: {host: h, port: 5432}\nhosts: [p, q]", old: v}
    from: /app.yaml/database
    into: /db.json
  - {data: *base, from: /old, into: /new}
  - {data: {pool: 3}, into: /db.json/limits}
  - {data: *base, from: /app.yaml/hosts/1, into: /host}

a file's content at the root:
  sources:
  - {data: {a.env: "A=1\nB=2\nC=3"}, from: /a.env, keys: [C, A, D], optional: true}

a renamed file is not read:
  sources:
  - {data: {a.yaml: "{{ broken"}, from: /a.yaml, into: /b.yaml}

into an existing file and its lists:
  sources:
  - data: {app.yaml: "env: [{name: A, value: 1}]"}
  - {data: 2, into: /app.yaml/env/0/value}
  - {data: {name: B}, into: /app.yaml/env/-}
  - {data: x, into: /app.yaml/new/deep}

into a file that comes later:
  sources:
  - {data: x, into: /app.yaml/first}
  - data: {app.yaml: "second: 1"}

into a file within a file:
  sources:
  - data: {values.yaml: "files: {a.json: '{\"k\": 1}'}"}
  - {data: 2, into: /values.yaml/files/a.json/j}

into one registry's entry:
  sources:
  - data: {.dockerconfigjson: '{"auths": {"r1": {"auth": "YQ=="}}}'}
  - {data: ops@example.com, into: /.dockerconfigjson/auths/r1/email}

set replaces, in order, and never conflicts:
  failOnConflict: true
  sources:
  - data: {app.yaml: "db: {host: a, pool: 5}\nl: [1, 2]\nk: 1", url: old, empty.json: "", a.properties: "db.host=a\ndb.pool=5\ndbx=1"}
  set:
    /app.yaml/db: {host: b}
    /app.yaml/db/port: 1
    /app.yaml/l/1: x
    /app.yaml/k: null
    /url: new
    /empty.json/a/b: 1
    /a.properties/db: {host: b, tls: true}
    /made/up: 1

set at the root:
  sources:
  - data: {a: 1}
  set: {"": {b: 2}}

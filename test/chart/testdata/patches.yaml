patches:
- target: {kind: Deployment}
  patch: |
    - {op: add, path: /spec/replicas, value: 3}
    - {op: add, path: /spec/template/metadata/labels/team, value: platform}
    - {op: add, path: /spec/template/metadata/annotations, value: {example.com/scrape: "true"}}
    - {op: add, path: /spec/template/spec/imagePullSecrets, value: [{name: registry}]}
    - {op: add, path: /spec/template/spec/priorityClassName, value: system-node-critical}
    - {op: add, path: /spec/template/spec/tolerations, value: [{operator: Exists, effect: NoExecute, tolerationSeconds: 3000000}]}
    - {op: add, path: /spec/template/spec/affinity, value: {nodeAffinity: {}}}
    - {op: add, path: /spec/template/spec/topologySpreadConstraints, value: [{topologyKey: rack, maxSkew: 2, whenUnsatisfiable: DoNotSchedule}]}
    - {op: add, path: /spec/template/spec/nodeSelector/pool, value: system}
    - {op: add, path: /spec/template/spec/volumes/0/secret/secretName, value: own}
    - {op: add, path: /spec/template/spec/containers/0/image, value: "example.com:5000/kubemirage:1.20"}
    - {op: add, path: /spec/template/spec/containers/0/imagePullPolicy, value: Always}
    - {op: add, path: /spec/template/spec/containers/0/resources, value: {requests: {memory: 2Gi}}}
    - {op: add, path: /spec/template/spec/containers/0/env/0/value, value: "80"}
    - {op: add, path: /spec/template/spec/containers/0/env/-, value: {name: HTTPS_PROXY, value: "http://proxy.example.com"}}
    - {op: add, path: /spec/template/spec/containers/0/args/-, value: --cluster-name=east}
    - {op: add, path: /spec/template/spec/containers/0/args/-, value: "--honor-annotations=replicator,reflector"}
    - {op: add, path: /spec/template/spec/containers/0/args/-, value: "--annotation-push-from=*-platform,infra"}
    - {op: add, path: /spec/template/spec/containers/0/args/-, value: "--annotation-exclude-namespaces=kube-*,vault"}
    - {op: add, path: /spec/template/spec/containers/0/args/-, value: "--replicator-skip-kinds=Role,RoleBinding"}
    - {op: add, path: /spec/template/spec/containers/0/args/-, value: -v=2}
    - {op: add, path: /spec/template/spec/containers/0/args/-, value: "--audit-log-path=a: b"}
- target: {kind: ResourceQuota}
  patch: |
    - {op: add, path: /spec/scopeSelector/matchExpressions/0/values, value: [system-node-critical]}
- target: {kind: Service}
  patch: |
    - {op: add, path: /spec/ports/0/port, value: 8443}
- target: {kind: APIService}
  patch: |
    - {op: add, path: /spec/service/port, value: 8443}
- target: {kind: ServiceMonitor}
  patch: |
    - {op: add, path: /spec/endpoints/0/tlsConfig/ca/secret/name, value: own}
- target: {group: monitoring.coreos.com}
  patch: |
    - {op: add, path: /metadata/labels/release, value: prometheus}

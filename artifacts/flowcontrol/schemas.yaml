# A read of a virtual object holds a seat in kube-apiserver until the server answers. By default the server's
# Lease and reviews would wait for the same seats as every service account's reads. These schemas move them to other levels.
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: FlowSchema
metadata:
  name: kubemirage-lease
spec:
  priorityLevelConfiguration: {name: leader-election}
  matchingPrecedence: 1000
  distinguisherMethod: {type: ByUser}
  rules:
  - subjects:
    - kind: ServiceAccount
      serviceAccount:
        namespace: kubemirage-system
        name: kubemirage
    resourceRules:
    - apiGroups: [coordination.k8s.io]
      resources: [leases]
      verbs: [get, create, update]
      namespaces: ["kubemirage-system"]
---
# Whoever can reach the server's port can cause reviews, so they stay out of the level of Leases.
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: FlowSchema
metadata:
  name: kubemirage-reviews
spec:
  priorityLevelConfiguration: {name: workload-high}
  matchingPrecedence: 1000
  distinguisherMethod: {type: ByUser}
  rules:
  - subjects:
    - kind: ServiceAccount
      serviceAccount:
        namespace: kubemirage-system
        name: kubemirage
    resourceRules:
    - apiGroups: [authentication.k8s.io, authorization.k8s.io]
      resources: [tokenreviews, subjectaccessreviews, selfsubjectaccessreviews]
      verbs: [create]
      clusterScope: true

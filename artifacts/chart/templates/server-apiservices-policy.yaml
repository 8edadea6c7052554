# The server needs to write APIServices of any name, which in RBAC includes
# those of Kubernetes itself. This confines it to the clones of VirtualGroups.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: kubemirage-server-apiservices
  labels:
    app.kubernetes.io/name: kubemirage
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
    - apiGroups: [apiregistration.k8s.io]
      apiVersions: ["*"]
      resources: [apiservices]
      operations: [CREATE, UPDATE, DELETE]
  matchConditions:
  # In any namespace, so that moving the installation does not turn this off.
  - name: written-by-the-server
    expression: request.userInfo.username.matches('^system:serviceaccount:[^:]+:kubemirage$')
  validations:
  # The name is <version>.<group>. Built-in groups have no dot, or are under k8s.io.
  - expression: >-
      request.name.matches('^[^.]+[.][^.]+[.]') &&
      !['.k8s.io', '.kubernetes.io', '.kubemirage.dev'].exists(reserved, request.name.endsWith(reserved))
    reason: Forbidden
    message: kubemirage may not write the APIService of a reserved group
  # Either mark will do, so that a clone which lost the other can be repaired.
  - expression: >-
      oldObject == null ||
      oldObject.metadata.?annotations[?'kubemirage.dev/virtual-group'].hasValue() ||
      oldObject.metadata.?ownerReferences.orValue([]).exists(owner,
        owner.apiVersion.startsWith('kubemirage.dev/') && owner.kind == 'VirtualGroup')
    reason: Forbidden
    message: kubemirage may change or delete only the APIServices that it made
  {{- if .Values.referenceOwnsClones.enabled }}
  - expression: >-
      object == null ||
      object.metadata.?ownerReferences.orValue([]).exists(owner,
        owner.apiVersion.startsWith('kubemirage.dev/') && owner.kind == 'VirtualGroup' && owner.name == object.spec.group ||
        owner.apiVersion == 'apiregistration.k8s.io/v1' && owner.kind == 'APIService' && owner.name == 'v1alpha1.virtual.kubemirage.dev' &&
        object.metadata.?annotations[?'kubemirage.dev/virtual-group'].orValue('') == object.spec.group)
    reason: Forbidden
    message: an APIService that kubemirage writes must be owned by the VirtualGroup of its group, or name that group and be owned by the reference
  {{- else }}
  - expression: >-
      object == null ||
      object.metadata.?ownerReferences.orValue([]).exists(owner,
        owner.apiVersion.startsWith('kubemirage.dev/') && owner.kind == 'VirtualGroup' && owner.name == object.spec.group)
    reason: Forbidden
    message: an APIService that kubemirage writes must be owned by the VirtualGroup of its group
  {{- end }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: kubemirage-server-apiservices
  labels:
    app.kubernetes.io/name: kubemirage
spec:
  policyName: kubemirage-server-apiservices
  validationActions: [Deny]

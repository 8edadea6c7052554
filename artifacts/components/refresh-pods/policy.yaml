# In RBAC, the right to patch a Pod includes its images and its labels.
# This confines the server to the annotation of copy.refreshPods.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: kubemirage-server-pods
  labels:
    app.kubernetes.io/name: kubemirage
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
    - apiGroups: [""]
      apiVersions: [v1]
      resources: [pods]
      operations: [UPDATE]
  matchConditions:
  # In any namespace, so that moving the installation does not turn this off.
  - name: written-by-the-server
    expression: request.userInfo.username.matches('^system:serviceaccount:[^:]+:kubemirage$')
  variables:
  - name: before
    expression: oldObject.metadata.?annotations.orValue({})
  - name: after
    expression: object.metadata.?annotations.orValue({})
  validations:
  - expression: >-
      object.spec == oldObject.spec &&
      object.metadata.?generateName == oldObject.metadata.?generateName &&
      object.metadata.?labels == oldObject.metadata.?labels &&
      object.metadata.?ownerReferences == oldObject.metadata.?ownerReferences &&
      object.metadata.?finalizers == oldObject.metadata.?finalizers &&
      variables.before.all(key, key in variables.after) &&
      variables.after.all(key, key == 'kubemirage.dev/refreshed' || key in variables.before && variables.before[key] == variables.after[key])
    reason: Forbidden
    message: kubemirage may change nothing of a Pod but the annotation kubemirage.dev/refreshed
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: kubemirage-server-pods
  labels:
    app.kubernetes.io/name: kubemirage
spec:
  policyName: kubemirage-server-pods
  validationActions: [Deny]

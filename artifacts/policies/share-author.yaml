# Nobody may share what they cannot read. Taking a share back deletes the copies
# that need it, so the Share that is changed or deleted is checked too.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: kubemirage-share-author
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
    - apiGroups: [kubemirage.dev]
      apiVersions: ["*"]
      resources: [shares]
      operations: [CREATE, UPDATE, DELETE]
  matchConditions:
  # Any change of the spec counts: more namespaces, keys or public keys give away as much as another source.
  # And the garbage collector deletes an object for whoever gives it an owner that is gone.
  - name: spec-or-owners-change
    expression: >-
      object == null || oldObject == null || object.spec != oldObject.spec ||
      object.metadata.?ownerReferences.orValue([]) != oldObject.metadata.?ownerReferences.orValue([])
  variables:
  - name: gives
    expression: object != null && (oldObject == null || object.spec != oldObject.spec)
  - name: source
    expression: object.spec.source
  - name: oldSource
    expression: oldObject.spec.source
  - name: resource
    expression: >-
      variables.source.resource + (variables.source.?group.orValue('') == '' ? '' : '.' + variables.source.group)
  validations:
  # The empty name asks about every object, which a rule with resourceNames does not grant.
  - expression: >-
      !variables.gives ||
      authorizer.group(variables.source.?group.orValue('')).resource(variables.source.resource)
        .namespace(request.namespace).name(variables.source.?name.orValue('')).check('get').allowed()
    reason: Forbidden
    message: the author of a Share must be able to get what it shares
    messageExpression: >-
      'the author of a Share must be able to get what it shares: ' +
      (has(variables.source.name) ? variables.resource + '/' + variables.source.name : 'all ' + variables.resource) +
      ' in namespace ' + request.namespace
  # Without a name, a selector finds objects that the author could not have named.
  - expression: >-
      !variables.gives || has(variables.source.name) ||
      authorizer.group(variables.source.?group.orValue('')).resource(variables.source.resource)
        .namespace(request.namespace).check('list').allowed()
    reason: Forbidden
    message: the author of a Share without source.name must be able to list what it shares
  # The second check lets a namespace's editors take back a Share of a kind that their role does not cover.
  - expression: >-
      oldObject == null ||
      authorizer.group(variables.oldSource.?group.orValue('')).resource(variables.oldSource.resource)
        .namespace(request.namespace).name(variables.oldSource.?name.orValue('')).check('get').allowed() ||
      authorizer.group('').resource('secrets').namespace(request.namespace).check('delete').allowed()
    reason: Forbidden
    message: whoever changes or deletes a Share must be able to get what it has shared, or to delete secrets in its namespace
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: kubemirage-share-author
spec:
  policyName: kubemirage-share-author
  validationActions: [Deny]

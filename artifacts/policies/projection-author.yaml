# The server reads sources with its own rights, so a Projection's author must
# hold those rights too, for the spec before a change and the spec after it.
# A chain can carry a secret virtual object into real Secrets, so defining one
# needs the rights to write a Secret.
#
# Deleting needs only the right to delete, which the garbage collector and the
# namespace controller have on everything.
#
# A check costs 350,000 of the 1,000,000 that an expression may spend, and of the
# 10,000,000 that a policy may. So there is one validation per right and none per source.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: kubemirage-projection-author
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
    - apiGroups: [kubemirage.dev]
      apiVersions: ["*"]
      resources: [projections]
      operations: [CREATE, UPDATE, DELETE]
  matchConditions:
  # A change of owners counts as deleting, since the garbage collector deletes an object whose owner is gone.
  - name: spec-or-owners-change
    expression: >-
      object == null || oldObject == null || object.spec != oldObject.spec ||
      object.metadata.?ownerReferences.orValue([]) != oldObject.metadata.?ownerReferences.orValue([])
  variables:
  - name: writes
    expression: object != null && (oldObject == null || object.spec != oldObject.spec)
  # The new spec comes first.
  - name: specs
    expression: "object == null ? [oldObject.spec] : oldObject == null ? [object.spec] : [object.spec, oldObject.spec]"
  - name: sources
    expression: "!variables.writes ? [] : oldObject == null ? object.spec.sources : object.spec.sources + oldObject.spec.sources"
  # An inline source has neither kind nor group.
  - name: readKinds
    expression: variables.sources.map(source, source.?group.orValue('') + '/' + source.?kind.orValue('ConfigMap'))
  # A selector, a search or a glob of clusters finds objects that the author need not be able to name.
  - name: listedKinds
    expression: >-
      variables.sources
        .filter(source, has(source.selector) || has(source.search) || source.?cluster.orValue('').matches('[*?]'))
        .map(source, source.?group.orValue('') + '/' + source.?kind.orValue('ConfigMap'))
  # This lists what is harmless, so that any other kind or spelling counts as secret. An owner can be of any kind.
  - name: onlyConfigMaps
    expression: >-
      variables.readKinds.all(kind, kind in ['/ConfigMap', 'virtual.kubemirage.dev/VirtualConfigMap']) &&
      !variables.sources.exists(source, source.?owners.orValue(false))
  # The author knows the namespace's name already.
  - name: readsNamespace
    expression: >-
      variables.writes && variables.specs.exists(spec,
        (spec.sources.map(source, source.?nameExpression.orValue(source.?where.orValue(''))) +
          (has(spec.expressions) ? spec.expressions.map(e, e.expression) : []))
        .exists(text, text.replace('namespaceObject.metadata.name', '').contains('namespaceObject')))
  # One answer for each spec. A policy cannot see whether a VirtualGroup's kind is secret, so all count as such.
  - name: definesSecret
    expression: >-
      variables.specs.map(spec,
        has(spec.virtual) && has(spec.virtual.kind)
          ? spec.virtual.kind == 'VirtualSecret' || spec.virtual.?group.orValue('virtual.kubemirage.dev') != 'virtual.kubemirage.dev'
          : spec.sources.exists(source, source.?kind.orValue('') in ['Secret', 'VirtualSecret']))
  # What the new spec lets service accounts read. A VirtualGroup's kind counts as a VirtualSecret here too.
  - name: mountedResource
    expression: >-
      !variables.writes || size(object.spec.?mount.?serviceAccounts.orValue([])) == 0 ? '' :
      variables.definesSecret[0] ? 'virtualsecrets' :
      (has(object.spec.virtual) && has(object.spec.virtual.kind)
        ? object.spec.virtual.kind == 'VirtualConfigMap'
        : object.spec.?copy.?kind.orValue('ConfigMap') == 'ConfigMap' && object.spec.?copy.?group.orValue('') == '' &&
          object.spec.sources.all(source, source.?group.orValue('') + '/' + source.?kind.orValue('ConfigMap') in
            ['/ConfigMap', 'virtual.kubemirage.dev/VirtualConfigMap'])) ? 'virtualconfigmaps' : 'virtualresources'
  validations:
  - expression: >-
      !variables.writes ||
      authorizer.group('').resource('configmaps').namespace(request.namespace).check('get').allowed()
    reason: Forbidden
    message: the author of a Projection must be able to get configmaps in its namespace
  - expression: >-
      variables.onlyConfigMaps ||
      authorizer.group('').resource('secrets').namespace(request.namespace).check('get').allowed()
    reason: Forbidden
    message: >-
      the author of a Projection must be able to get secrets in its namespace,
      unless every source is inline, a ConfigMap or a VirtualConfigMap, and none has owners
  - expression: >-
      !('/ConfigMap' in variables.listedKinds) ||
      authorizer.group('').resource('configmaps').namespace(request.namespace).check('list').allowed()
    reason: Forbidden
    message: the author of a Projection must be able to list configmaps in its namespace, to select or search them
  - expression: >-
      variables.listedKinds.all(kind, kind == '/ConfigMap' || kind.startsWith('virtual.kubemirage.dev/')) ||
      authorizer.group('').resource('secrets').namespace(request.namespace).check('list').allowed()
    reason: Forbidden
    message: >-
      the author of a Projection must be able to list secrets in its namespace,
      to select or search any kind but ConfigMap and those of virtual.kubemirage.dev
  - expression: >-
      !('virtual.kubemirage.dev/VirtualConfigMap' in variables.readKinds) ||
      authorizer.group('virtual.kubemirage.dev').resource('virtualconfigmaps').namespace(request.namespace).check('get').allowed()
    reason: Forbidden
    message: the author of a Projection must be able to get virtualconfigmaps in its namespace, to use one as a source
  - expression: >-
      !('virtual.kubemirage.dev/VirtualConfigMap' in variables.listedKinds) ||
      authorizer.group('virtual.kubemirage.dev').resource('virtualconfigmaps').namespace(request.namespace).check('list').allowed()
    reason: Forbidden
    message: the author of a Projection must be able to list virtualconfigmaps in its namespace, to select or search them
  - expression: >-
      !('virtual.kubemirage.dev/VirtualSecret' in variables.readKinds) ||
      authorizer.group('virtual.kubemirage.dev').resource('virtualsecrets').namespace(request.namespace).check('get').allowed()
    reason: Forbidden
    message: the author of a Projection must be able to get virtualsecrets in its namespace, to use one as a source
  - expression: >-
      !('virtual.kubemirage.dev/VirtualSecret' in variables.listedKinds) ||
      authorizer.group('virtual.kubemirage.dev').resource('virtualsecrets').namespace(request.namespace).check('list').allowed()
    reason: Forbidden
    message: the author of a Projection must be able to list virtualsecrets in its namespace, to select or search them
  - expression: >-
      !('virtual.kubemirage.dev/VirtualResource' in variables.readKinds) ||
      authorizer.group('virtual.kubemirage.dev').resource('virtualresources').namespace(request.namespace).check('get').allowed()
    reason: Forbidden
    message: the author of a Projection must be able to get virtualresources in its namespace, to use one as a source
  - expression: >-
      !('virtual.kubemirage.dev/VirtualResource' in variables.listedKinds) ||
      authorizer.group('virtual.kubemirage.dev').resource('virtualresources').namespace(request.namespace).check('list').allowed()
    reason: Forbidden
    message: the author of a Projection must be able to list virtualresources in its namespace, to select or search them
  - expression: >-
      !variables.readsNamespace ||
      authorizer.group('').resource('namespaces').namespace(request.namespace).name(request.namespace).check('get').allowed()
    reason: Forbidden
    message: the author of a Projection must be able to get its namespace, to read more of namespaceObject than its name
  - expression: >-
      !(variables.writes && variables.definesSecret[0]) ||
      authorizer.group('').resource('secrets').namespace(request.namespace).check('create').allowed()
    reason: Forbidden
    message: >-
      the author of a Projection must be able to create secrets in its namespace,
      to define a VirtualSecret or an object of a VirtualGroup's kind
  - expression: >-
      !(variables.writes && variables.definesSecret[0]) ||
      authorizer.group('').resource('secrets').namespace(request.namespace).check('update').allowed()
    reason: Forbidden
    message: >-
      the author of a Projection must be able to update secrets in its namespace,
      to define a VirtualSecret or an object of a VirtualGroup's kind
  - expression: >-
      !(true in variables.definesSecret) ||
      authorizer.group('').resource('secrets').namespace(request.namespace).check('delete').allowed()
    reason: Forbidden
    message: >-
      whoever writes or deletes a Projection must be able to delete secrets in its namespace,
      if it defines a VirtualSecret or an object of a VirtualGroup's kind
  - expression: >-
      variables.mountedResource == '' ||
      authorizer.group('virtual.kubemirage.dev').resource(variables.mountedResource).namespace(request.namespace).check('get').allowed()
    reason: Forbidden
    messageExpression: >-
      'the author of a Projection must be able to get ' + variables.mountedResource + ' in its namespace, to let service accounts mount it'
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: kubemirage-projection-author
spec:
  policyName: kubemirage-projection-author
  validationActions: [Deny]

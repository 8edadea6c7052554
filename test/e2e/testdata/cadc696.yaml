# Objects exactly as release cadc696 stored them, with --honor-annotations=replicator. It was stopped while the
# Deployment "two" still had to roll for the ConfigMap "flags". Never edit this file: it is what users have.
apiVersion: v1
data:
  key: YS1rZXktZm9yLXRoZS11cGdyYWRlLXRlc3Qtb25seS4=
kind: Secret
metadata:
  creationTimestamp: '2026-12-29T22:01:16Z'
  labels:
    app.kubernetes.io/name: kubemirage
  name: kubemirage-hash-key
  namespace: kubemirage-system
  resourceVersion: '433'
  uid: e13f64be-1695-4967-8894-aaa9dab66b5e
type: Opaque
---
apiVersion: v1
kind: Namespace
metadata:
  creationTimestamp: '2026-12-29T22:02:53Z'
  labels:
    kubernetes.io/metadata.name: upgrade-platform
  name: upgrade-platform
  resourceVersion: '436'
  uid: 1de51a1d-72e0-4db0-ae23-af5685cff81c
spec:
  finalizers:
  - kubernetes
---
apiVersion: v1
kind: Namespace
metadata:
  creationTimestamp: '2026-12-29T22:02:53Z'
  labels:
    kubernetes.io/metadata.name: upgrade-team
  name: upgrade-team
  resourceVersion: '439'
  uid: dafc5a86-0533-4796-848f-7bbfd91e260d
spec:
  finalizers:
  - kubernetes
---
apiVersion: v1
data:
  url: https://example.com
kind: ConfigMap
metadata:
  creationTimestamp: '2026-12-29T22:02:54Z'
  name: mirrored
  namespace: upgrade-platform
  resourceVersion: '443'
  uid: 4e43e218-b3c8-4915-bac1-ae2630c90a99
---
apiVersion: v1
data:
  a: b
kind: ConfigMap
metadata:
  annotations:
    replicator.v1.mittwald.de/replicate-to: upgrade-team
  creationTimestamp: '2026-12-29T22:02:54Z'
  name: pushed
  namespace: upgrade-platform
  resourceVersion: '444'
  uid: ebb83b0c-dbb2-406e-b341-6d054aa33760
---
apiVersion: v1
data:
  LOG_LEVEL: info
  REGION: eu
kind: ConfigMap
metadata:
  creationTimestamp: '2026-12-29T22:02:53Z'
  name: settings
  namespace: upgrade-platform
  resourceVersion: '442'
  uid: 2343abbb-f8d0-42fc-9dca-65fe80334c5b
---
apiVersion: v1
data:
  admin: bm90LXNoYXJlZA==
  password: ZXhhbXBsZS1wYXNzd29yZA==
  username: YXBw
kind: Secret
metadata:
  creationTimestamp: '2026-12-29T22:02:54Z'
  name: database
  namespace: upgrade-platform
  resourceVersion: '445'
  uid: cd1420aa-8e6e-402c-ba26-929ef35098fb
type: Opaque
---
apiVersion: kubemirage.dev/v1alpha1
kind: Share
metadata:
  creationTimestamp: '2026-12-29T22:02:54Z'
  generation: 1
  name: database
  namespace: upgrade-platform
  resourceVersion: '456'
  uid: ffefb0c5-542a-478c-adb9-7f102259110b
spec:
  allowedNamespaces:
    names:
    - upgrade-team
  keys:
  - username
  - password
  source:
    name: database
    resource: secrets
status:
  conditions:
  - lastTransitionTime: '2026-12-29T22:02:54Z'
    message: the namespaces that allowedNamespaces matches may use the source
    observedGeneration: 1
    reason: Shared
    status: 'True'
    type: Ready
---
apiVersion: kubemirage.dev/v1alpha1
kind: ClusterProjection
metadata:
  creationTimestamp: '2026-12-29T22:02:54Z'
  generation: 1
  name: upgrade-mirrored
  resourceVersion: '501'
  uid: 3dfba6a5-530a-4451-884b-062b526cbb72
spec:
  copy:
    ifExists: Migrate
    restart: OnChange
    when: Always
  namespaces:
    names:
    - upgrade-team
  sources:
  - name: mirrored
    namespace: upgrade-platform
  virtual:
    name: mirrored
status:
  conditions:
  - lastTransitionTime: '2026-12-29T22:02:54Z'
    message: VirtualConfigMap mirrored is served in 1 namespace
    observedGeneration: 1
    reason: Served
    status: 'True'
    type: Ready
  - lastTransitionTime: '2026-12-29T22:02:54Z'
    message: ConfigMap mirrored is up to date in 1 namespace
    observedGeneration: 1
    reason: Copied
    status: 'True'
    type: Copied
  copyKinds:
  - kind: ConfigMap
  failing: 0
  served: 1
  virtual:
    group: virtual.kubemirage.dev
    kind: VirtualConfigMap
    name: mirrored
---
apiVersion: kubemirage.dev/v1alpha1
kind: ClusterProjection
metadata:
  creationTimestamp: '2026-12-29T22:02:54Z'
  generation: 1
  name: upgrade-settings
  resourceVersion: '480'
  uid: 0705afd0-8caa-41cf-8f7f-47bbb289df0e
spec:
  copy:
    restart: OnChange
    when: OnDemand
  namespaces:
    names:
    - upgrade-team
  sources:
  - name: settings
    namespace: upgrade-platform
  virtual:
    labels:
      tier: all
    name: settings
status:
  conditions:
  - lastTransitionTime: '2026-12-29T22:02:54Z'
    message: VirtualConfigMap settings is served in 1 namespace
    observedGeneration: 1
    reason: Served
    status: 'True'
    type: Ready
  - lastTransitionTime: '2026-12-29T22:02:54Z'
    message: ConfigMap settings is up to date in 1 namespace
    observedGeneration: 1
    reason: Copied
    status: 'True'
    type: Copied
  copyKinds:
  - kind: ConfigMap
  failing: 0
  served: 1
  virtual:
    group: virtual.kubemirage.dev
    kind: VirtualConfigMap
    name: settings
---
apiVersion: kubemirage.dev/v1alpha1
kind: Projection
metadata:
  creationTimestamp: '2026-12-29T22:02:54Z'
  generation: 1
  name: database
  namespace: upgrade-team
  resourceVersion: '469'
  uid: bb27b239-99bb-4827-a044-e0704181d709
spec:
  copy:
    restart: OnChange
    when: Always
  sources:
  - keys:
    - username
    - password
    kind: Secret
    name: database
    namespace: upgrade-platform
status:
  conditions:
  - lastTransitionTime: '2026-12-29T22:02:54Z'
    message: VirtualSecret database is served
    observedGeneration: 1
    reason: Served
    status: 'True'
    type: Ready
  - lastTransitionTime: '2026-12-29T22:02:54Z'
    message: Secret database is up to date
    observedGeneration: 1
    reason: Copied
    status: 'True'
    type: Copied
  copyKinds:
  - kind: Secret
  virtual:
    group: virtual.kubemirage.dev
    kind: VirtualSecret
    name: database
---
apiVersion: kubemirage.dev/v1alpha1
kind: Projection
metadata:
  creationTimestamp: '2026-12-29T22:02:54Z'
  generation: 1
  name: flags
  namespace: upgrade-team
  resourceVersion: '503'
  uid: 20466576-17d6-4ae9-9d7e-f35289d5f9df
spec:
  copy:
    restart: OnChange
    when: Always
  sources:
  - name: flags-source
status:
  conditions:
  - lastTransitionTime: '2026-12-29T22:02:54Z'
    message: VirtualConfigMap flags is served
    observedGeneration: 1
    reason: Served
    status: 'True'
    type: Ready
  - lastTransitionTime: '2026-12-29T22:02:54Z'
    message: ConfigMap flags is up to date
    observedGeneration: 1
    reason: Copied
    status: 'True'
    type: Copied
  copyKinds:
  - kind: ConfigMap
  virtual:
    group: virtual.kubemirage.dev
    kind: VirtualConfigMap
    name: flags
---
apiVersion: kubemirage.dev/v1alpha1
kind: Projection
metadata:
  creationTimestamp: '2026-12-29T22:02:54Z'
  generation: 1
  name: token
  namespace: upgrade-team
  resourceVersion: '472'
  uid: 266f2a7e-2408-4ebb-9028-13e1dac3f5b2
spec:
  copy:
    deletionPolicy: Retain
    restart: OnChange
    when: Always
  sources:
  - inline:
      token: example-token
  virtual:
    kind: VirtualSecret
status:
  conditions:
  - lastTransitionTime: '2026-12-29T22:02:54Z'
    message: VirtualSecret token is served
    observedGeneration: 1
    reason: Served
    status: 'True'
    type: Ready
  - lastTransitionTime: '2026-12-29T22:02:54Z'
    message: Secret token is up to date
    observedGeneration: 1
    reason: Copied
    status: 'True'
    type: Copied
  copyKinds:
  - kind: Secret
  virtual:
    group: virtual.kubemirage.dev
    kind: VirtualSecret
    name: token
---
apiVersion: v1
data:
  FEATURE: 'on'
kind: ConfigMap
metadata:
  annotations:
    kubemirage.dev/copy: upgrade-team/flags
    kubemirage.dev/copy-definition: Projection/flags
    kubemirage.dev/copy-hash: 5ec702da4803ab179b785fd83329f5f0
    kubemirage.dev/copy-of: VirtualConfigMap.virtual.kubemirage.dev/flags
    kubemirage.dev/restart-pending: '2026-12-29T22:03:00.633568676Z'
  creationTimestamp: '2026-12-29T22:02:54Z'
  labels:
    app.kubernetes.io/managed-by: kubemirage
  managedFields:
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:data:
        f:FEATURE: {}
      f:metadata:
        f:annotations:
          f:kubemirage.dev/copy: {}
          f:kubemirage.dev/copy-definition: {}
          f:kubemirage.dev/copy-hash: {}
          f:kubemirage.dev/copy-of: {}
          f:kubemirage.dev/restart-pending: {}
        f:labels:
          f:app.kubernetes.io/managed-by: {}
        f:ownerReferences:
          k:{"uid":"20466576-17d6-4ae9-9d7e-f35289d5f9df"}: {}
    manager: kubemirage
    operation: Apply
    time: '2026-12-29T22:03:00Z'
  name: flags
  namespace: upgrade-team
  ownerReferences:
  - apiVersion: kubemirage.dev/v1alpha1
    kind: Projection
    name: flags
    uid: 20466576-17d6-4ae9-9d7e-f35289d5f9df
  resourceVersion: '508'
  uid: 398f74bd-4fac-4f7a-b7bb-f8ef35e48769
---
apiVersion: v1
data:
  FEATURE: 'on'
kind: ConfigMap
metadata:
  creationTimestamp: '2026-12-29T22:02:54Z'
  name: flags-source
  namespace: upgrade-team
  resourceVersion: '507'
  uid: cc078835-bb8c-4f90-b4ca-06e526bf218d
---
apiVersion: v1
data:
  url: https://example.com
kind: ConfigMap
metadata:
  annotations:
    kubemirage.dev/copy: upgrade-team/mirrored
    kubemirage.dev/copy-definition: ClusterProjection/upgrade-mirrored
    kubemirage.dev/copy-hash: 9fd872065bb6240657fbb021fd82b85b
    kubemirage.dev/copy-of: VirtualConfigMap.virtual.kubemirage.dev/mirrored
  creationTimestamp: '2026-12-29T22:02:54Z'
  labels:
    app.kubernetes.io/managed-by: kubemirage
  managedFields:
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:data:
        .: {}
        f:url: {}
      f:metadata:
        f:annotations:
          .: {}
          f:kubemirage.dev/copy: {}
          f:kubemirage.dev/copy-definition: {}
          f:kubemirage.dev/copy-hash: {}
          f:kubemirage.dev/copy-of: {}
        f:labels:
          .: {}
          f:app.kubernetes.io/managed-by: {}
        f:ownerReferences:
          .: {}
          k:{"uid":"3dfba6a5-530a-4451-884b-062b526cbb72"}: {}
    manager: kubemirage-migrate
    operation: Update
    time: '2026-12-29T22:02:54Z'
  name: mirrored
  namespace: upgrade-team
  ownerReferences:
  - apiVersion: kubemirage.dev/v1alpha1
    kind: ClusterProjection
    name: upgrade-mirrored
    uid: 3dfba6a5-530a-4451-884b-062b526cbb72
  resourceVersion: '479'
  uid: 88e17649-770f-4806-8871-9e840d063c77
---
apiVersion: v1
data:
  a: b
kind: ConfigMap
metadata:
  annotations:
    kubemirage.dev/copy: upgrade-team/pushed
    kubemirage.dev/copy-definition: ClusterProjection/push:ConfigMap:upgrade-platform:pushed
    kubemirage.dev/copy-hash: 6601e19d030c5e9fb737e6245609d7da
    kubemirage.dev/copy-of: VirtualConfigMap.virtual.kubemirage.dev/pushed
    replicator.v1.mittwald.de/replicated-from-version: ''
    replicator.v1.mittwald.de/replicated-keys: a
  creationTimestamp: '2026-12-29T22:02:54Z'
  labels:
    app.kubernetes.io/managed-by: kubemirage
  managedFields:
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:data:
        .: {}
        f:a: {}
      f:metadata:
        f:annotations:
          .: {}
          f:kubemirage.dev/copy: {}
          f:kubemirage.dev/copy-definition: {}
          f:kubemirage.dev/copy-hash: {}
          f:kubemirage.dev/copy-of: {}
          f:replicator.v1.mittwald.de/replicated-from-version: {}
          f:replicator.v1.mittwald.de/replicated-keys: {}
        f:labels:
          .: {}
          f:app.kubernetes.io/managed-by: {}
    manager: kubemirage-migrate
    operation: Update
    time: '2026-12-29T22:02:54Z'
  name: pushed
  namespace: upgrade-team
  resourceVersion: '447'
  uid: 7e05cf15-c5c8-463d-9884-3a0a20ba1512
---
apiVersion: v1
data:
  LOG_LEVEL: info
  REGION: eu
kind: ConfigMap
metadata:
  annotations:
    kubemirage.dev/copy: upgrade-team/settings
    kubemirage.dev/copy-definition: ClusterProjection/upgrade-settings
    kubemirage.dev/copy-hash: 9e0bbd27c9f9a50de3f505234932fe5b
    kubemirage.dev/copy-of: VirtualConfigMap.virtual.kubemirage.dev/settings
  creationTimestamp: '2026-12-29T22:02:54Z'
  labels:
    app.kubernetes.io/managed-by: kubemirage
    tier: all
  managedFields:
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:data:
        f:LOG_LEVEL: {}
        f:REGION: {}
      f:metadata:
        f:annotations:
          f:kubemirage.dev/copy: {}
          f:kubemirage.dev/copy-definition: {}
          f:kubemirage.dev/copy-hash: {}
          f:kubemirage.dev/copy-of: {}
        f:labels:
          f:app.kubernetes.io/managed-by: {}
          f:tier: {}
        f:ownerReferences:
          k:{"uid":"0705afd0-8caa-41cf-8f7f-47bbb289df0e"}: {}
    manager: kubemirage
    operation: Apply
    time: '2026-12-29T22:02:54Z'
  name: settings
  namespace: upgrade-team
  ownerReferences:
  - apiVersion: kubemirage.dev/v1alpha1
    kind: ClusterProjection
    name: upgrade-settings
    uid: 0705afd0-8caa-41cf-8f7f-47bbb289df0e
  resourceVersion: '471'
  uid: 18296392-b81b-4734-a01c-1e42dec5be7f
---
apiVersion: v1
data:
  password: ZXhhbXBsZS1wYXNzd29yZA==
  username: YXBw
kind: Secret
metadata:
  annotations:
    kubemirage.dev/copy: upgrade-team/database
    kubemirage.dev/copy-definition: Projection/database
    kubemirage.dev/copy-hash: 21694e44ad19135a18a4e3d94bab356f
    kubemirage.dev/copy-of: VirtualSecret.virtual.kubemirage.dev/database
  creationTimestamp: '2026-12-29T22:02:54Z'
  labels:
    app.kubernetes.io/managed-by: kubemirage
  managedFields:
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:data:
        f:password: {}
        f:username: {}
      f:metadata:
        f:annotations:
          f:kubemirage.dev/copy: {}
          f:kubemirage.dev/copy-definition: {}
          f:kubemirage.dev/copy-hash: {}
          f:kubemirage.dev/copy-of: {}
        f:labels:
          f:app.kubernetes.io/managed-by: {}
        f:ownerReferences:
          k:{"uid":"bb27b239-99bb-4827-a044-e0704181d709"}: {}
      f:type: {}
    manager: kubemirage
    operation: Apply
    time: '2026-12-29T22:02:54Z'
  name: database
  namespace: upgrade-team
  ownerReferences:
  - apiVersion: kubemirage.dev/v1alpha1
    kind: Projection
    name: database
    uid: bb27b239-99bb-4827-a044-e0704181d709
  resourceVersion: '457'
  uid: 6000d21b-de78-46e6-9823-3945334387df
type: Opaque
---
apiVersion: v1
data:
  token: ZXhhbXBsZS10b2tlbg==
kind: Secret
metadata:
  annotations:
    kubemirage.dev/copy: upgrade-team/token
    kubemirage.dev/copy-definition: Projection/token
    kubemirage.dev/copy-hash: 9781851e50671c01f25de2762b7b5e8b
    kubemirage.dev/copy-of: VirtualSecret.virtual.kubemirage.dev/token
  creationTimestamp: '2026-12-29T22:02:54Z'
  labels:
    app.kubernetes.io/managed-by: kubemirage
  managedFields:
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:data:
        f:token: {}
      f:metadata:
        f:annotations:
          f:kubemirage.dev/copy: {}
          f:kubemirage.dev/copy-definition: {}
          f:kubemirage.dev/copy-hash: {}
          f:kubemirage.dev/copy-of: {}
        f:labels:
          f:app.kubernetes.io/managed-by: {}
      f:type: {}
    manager: kubemirage
    operation: Apply
    time: '2026-12-29T22:02:54Z'
  name: token
  namespace: upgrade-team
  resourceVersion: '460'
  uid: d5bd9515-0458-40fe-ac95-44375911c706
type: Opaque
---
apiVersion: apps/v1
kind: Deployment
metadata:
  annotations:
    deployment.kubernetes.io/revision: '2'
  creationTimestamp: '2026-12-29T22:02:54Z'
  generation: 2
  name: one
  namespace: upgrade-team
  resourceVersion: '519'
  uid: 85c1b81e-5261-4af3-a839-7c6ac39fe5bd
spec:
  progressDeadlineSeconds: 600
  replicas: 1
  revisionHistoryLimit: 10
  selector:
    matchLabels:
      app: one
  strategy:
    rollingUpdate:
      maxSurge: 25%
      maxUnavailable: 25%
    type: RollingUpdate
  template:
    metadata:
      annotations:
        restart.kubemirage.dev/configmap.flags: '2026-12-29T22:03:00.633568676Z'
      labels:
        app: one
    spec:
      containers:
      - envFrom:
        - configMapRef:
            name: flags
        image: example.com/main
        imagePullPolicy: Always
        name: main
        resources: {}
        terminationMessagePath: /dev/termination-log
        terminationMessagePolicy: File
      dnsPolicy: ClusterFirst
      restartPolicy: Always
      schedulerName: default-scheduler
      securityContext: {}
      terminationGracePeriodSeconds: 30
---
apiVersion: apps/v1
kind: Deployment
metadata:
  annotations:
    deployment.kubernetes.io/revision: '1'
  creationTimestamp: '2026-12-29T22:02:54Z'
  generation: 1
  name: two
  namespace: upgrade-team
  resourceVersion: '498'
  uid: 83b4d4af-6ad1-48c2-84b5-eb8fee4c230d
spec:
  progressDeadlineSeconds: 600
  replicas: 1
  revisionHistoryLimit: 10
  selector:
    matchLabels:
      app: two
  strategy:
    rollingUpdate:
      maxSurge: 25%
      maxUnavailable: 25%
    type: RollingUpdate
  template:
    metadata:
      labels:
        app: two
    spec:
      containers:
      - envFrom:
        - configMapRef:
            name: flags
        image: example.com/main
        imagePullPolicy: Always
        name: main
        resources: {}
        terminationMessagePath: /dev/termination-log
        terminationMessagePolicy: File
      dnsPolicy: ClusterFirst
      restartPolicy: Always
      schedulerName: default-scheduler
      securityContext: {}
      terminationGracePeriodSeconds: 30
---
apiVersion: apps/v1
kind: Deployment
metadata:
  annotations:
    deployment.kubernetes.io/revision: '1'
  creationTimestamp: '2026-12-29T22:02:54Z'
  generation: 1
  name: web
  namespace: upgrade-team
  resourceVersion: '499'
  uid: 4129d92f-3907-43ea-b68d-a55e49fe7e2f
spec:
  progressDeadlineSeconds: 600
  replicas: 1
  revisionHistoryLimit: 10
  selector:
    matchLabels:
      app: web
  strategy:
    rollingUpdate:
      maxSurge: 25%
      maxUnavailable: 25%
    type: RollingUpdate
  template:
    metadata:
      labels:
        app: web
    spec:
      containers:
      - envFrom:
        - configMapRef:
            name: settings
        - configMapRef:
            name: mirrored
        - configMapRef:
            name: pushed
        - secretRef:
            name: database
        - secretRef:
            name: token
        image: example.com/main
        imagePullPolicy: Always
        name: main
        resources: {}
        terminationMessagePath: /dev/termination-log
        terminationMessagePolicy: File
      dnsPolicy: ClusterFirst
      restartPolicy: Always
      schedulerName: default-scheduler
      securityContext: {}
      terminationGracePeriodSeconds: 30

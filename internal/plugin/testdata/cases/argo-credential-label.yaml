# Argo CD's label for credentials is inherited by name, and never by a wildcard. Its tracking label never is.
input:
- apiVersion: v1
  kind: Secret
  metadata:
    name: repo
    namespace: team-a
    labels:
      argocd.argoproj.io/secret-type: repo-creds
      argocd.argoproj.io/instance: platform
      reconcile.fluxcd.io/watch: Enabled
      team: a
    annotations:
      argocd.argoproj.io/sync-wave: '1'
      argocd.argoproj.io/tracking-id: platform:/Secret:team-a/repo
  stringData:
    url: https://git.example.com
- apiVersion: kubemirage.dev/v1alpha1
  kind: Projection
  metadata: {name: app, namespace: team-a}
  spec:
    sources:
    - {kind: Secret, name: repo}
    virtual:
      inherit:
        labels: [argocd.argoproj.io/secret-type, argocd.argoproj.io/instance, team]
        annotations: [argocd.argoproj.io/sync-wave, argocd.argoproj.io/tracking-id]
- apiVersion: kubemirage.dev/v1alpha1
  kind: Projection
  metadata: {name: wildcards, namespace: team-a}
  spec:
    sources:
    - {kind: Secret, name: repo}
    virtual:
      inherit:
        labels: ['*', argocd.argoproj.io/*, 'reconcile.fluxcd.io/watc?']
        annotations: ['*']
want:
  VirtualSecret/team-a/app:
    labels: {argocd.argoproj.io/secret-type: repo-creds, team: a}
  VirtualSecret/team-a/wildcards:
    labels: {team: a}
hides: [tracking-id]

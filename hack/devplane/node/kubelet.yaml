apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
authentication:
  x509: {clientCAFile: /run/plane/pki/ca.crt}
containerRuntimeEndpoint: unix:///run/containerd/containerd.sock
maxPods: 250

# Without this, the kubelet sets the host's kernel tunables.
protectKernelDefaults: true
cgroupDriver: cgroupfs
failCgroupV1: false
failSwapOn: false
oomScoreAdj: 0
maxOpenFiles: 20000
makeIPTablesUtilChains: false
resolvConf: ""
volumePluginDir: /var/lib/kubelet/volume-plugins

# The disk is the host's, and an image that was removed could not be pulled again.
imageGCHighThresholdPercent: 100
evictionHard: {memory.available: 100Mi}

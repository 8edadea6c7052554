package rig

import (
	"fmt"
	"os"
	"strings"

	"github.com/prometheus/procfs"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// RunPod starts a busybox that mounts its volumes at /0, /1 and so on, and returns it once it runs. The plane needs a node.
func (r *Rig) RunPod(namespace, name string, volumes ...corev1.VolumeSource) *corev1.Pod {
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "main", Image: "localhost/busybox:dev"}}}}
	main := &pod.Spec.Containers[0]
	for i, source := range volumes {
		volume := fmt.Sprint("volume-", i)
		pod.Spec.Volumes = append(pod.Spec.Volumes, corev1.Volume{Name: volume, VolumeSource: source})
		main.VolumeMounts = append(main.VolumeMounts, corev1.VolumeMount{Name: volume, MountPath: fmt.Sprint("/", i)})
	}
	pods := r.Kube.CoreV1().Pods(namespace)
	options := metav1.SingleObject(Must(pods.Create(r.Ctx, pod, metav1.CreateOptions{})).ObjectMeta)
	options.TimeoutSeconds = new(int64(300))
	changes := Must(pods.Watch(r.Ctx, options))
	defer changes.Stop()
	for change := range changes.ResultChan() {
		if pod, isPod := change.Object.(*corev1.Pod); isPod && pod.Status.Phase == corev1.PodRunning {
			return pod
		}
	}
	Check(fmt.Errorf("the Pod %s/%s does not start", namespace, name))
	return nil
}

// Container is the process of a Pod's first container, as this machine sees it.
type Container struct{ pid int }

// ContainerOf takes a Pod that runs.
func ContainerOf(pod *corev1.Pod) Container {
	_, id, _ := strings.Cut(pod.Status.ContainerStatuses[0].ContainerID, "://")
	for _, process := range Must(procfs.AllProcs()) {
		// A process can end meanwhile.
		if groups, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cgroup", process.PID)); id != "" && strings.Contains(string(groups), id) {
			return Container{process.PID}
		}
	}
	Check(fmt.Errorf("the Pod %s/%s has no process", pod.Namespace, pod.Name))
	return Container{}
}

// Has reports whether a file contains a text, as the container would read it now.
func (c Container) Has(path, text string) bool {
	// The kubelet can remove a file between the steps of its path.
	content, _ := os.ReadFile(fmt.Sprintf("/proc/%d/root%s", c.pid, path))
	return strings.Contains(string(content), text)
}

// PeakMemory is the most resident bytes that it has had.
func (c Container) PeakMemory() float64 {
	_, peak := Replica{pid: c.pid}.Memory()
	return peak
}

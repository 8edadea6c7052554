package plane

import (
	"context"
	"errors"
	"net/http"
	"strings"
)

// deploy runs an installation that the plane did not make. Its APIService must name the plane's service port.
func (s *supervisor) deploy(ctx context.Context, flags []string) error {
	local := map[string]any{"spec": map[string]any{"type": "ExternalName", "externalName": "localhost"}}
	if err := s.api.do(ctx, http.MethodPatch, serviceURL, local, nil); err != nil {
		return err
	}
	if err := errors.Join(each(s.replicas, s.stop), s.preparePod(ctx)); err != nil {
		return err
	}
	return s.start(ctx, flags, s.replicas...)
}

// preparePod does what a kubelet does before it starts a container: it reads the Deployment, and fetches its Secret and a token.
func (s *supervisor) preparePod(ctx context.Context) error {
	var deployment struct {
		Spec struct{ Template struct{ Spec podSpec } }
	}
	if err := s.api.get(ctx, "/apis/apps/v1/namespaces/"+namespace+"/deployments/"+appName, &deployment); err != nil {
		return err
	}
	s.pod = deployment.Spec.Template.Spec
	if err := s.mountCertificate(ctx); err != nil {
		return err
	}
	token, err := s.serviceAccountToken(ctx)
	if err != nil {
		return err
	}
	return each(s.replicas, func(r *replica) error {
		return writeKubeconfig(r.kubeconfig, r.apiURL, s.credentials.ca.CertFile, map[string]any{"token": token})
	})
}

func (s *supervisor) mountCertificate(ctx context.Context) error {
	name, _, err := s.pod.servingSecret()
	if err != nil {
		return err
	}
	s.unmount()
	err = s.await(ctx, s.certManager, func(ctx context.Context) error {
		var secret struct{ Data map[string][]byte }
		if err := s.api.get(ctx, "/api/v1/namespaces/"+namespace+"/secrets/"+name, &secret); err != nil {
			return err
		}
		if err := s.mirror.update(secret.Data); err != nil {
			return err
		}
		_, err := s.mirror.getCertificate(nil)
		return err
	})
	ctx, s.unmount = context.WithCancel(ctx)
	go s.mirror.follow(ctx, s.api, name)
	return err
}

func (s *supervisor) serviceAccountToken(ctx context.Context) (string, error) {
	var issued struct{ Status struct{ Token string } }
	const year = 365 * 24 * 60 * 60
	path := "/api/v1/namespaces/" + namespace + "/serviceaccounts/" + s.pod.ServiceAccountName + "/token"
	err := s.api.do(ctx, http.MethodPost, path, map[string]any{"spec": map[string]int{"expirationSeconds": year}}, &issued)
	return issued.Status.Token, err
}

// podSpec is the part of the Deployment that the plane honours.
type podSpec struct {
	ServiceAccountName            string
	TerminationGracePeriodSeconds int
	Containers                    []struct {
		Args         []string
		Env          []struct{ Name, Value string }
		Resources    struct{ Limits struct{ Memory string } }
		VolumeMounts []struct{ Name, MountPath string }
	}
	Volumes []struct {
		Name   string
		Secret struct{ SecretName string }
	}
}

// servingSecret returns the name of the mounted Secret, and where the container finds it.
func (p podSpec) servingSecret() (name, mountPath string, err error) {
	for _, volume := range p.Volumes {
		for _, mount := range p.Containers[0].VolumeMounts {
			if mount.Name == volume.Name && volume.Secret.SecretName != "" {
				return volume.Secret.SecretName, mount.MountPath, nil
			}
		}
	}
	return "", "", errors.New("the Deployment mounts no Secret")
}

// invocation returns the container's arguments and literal environment, with the Secret found in secretDir.
func (p podSpec) invocation(secretDir string) (args, env []string, err error) {
	_, mountPath, err := p.servingSecret()
	if err != nil {
		return nil, nil, err
	}
	// A process here has no cgroup of its own to find the limit in.
	if limit := p.Containers[0].Resources.Limits.Memory; limit != "" {
		args = append(args, "--memory-limit="+limit)
	}
	for _, arg := range p.Containers[0].Args {
		args = append(args, strings.ReplaceAll(arg, mountPath, secretDir))
	}
	for _, variable := range p.Containers[0].Env {
		if variable.Value != "" {
			env = append(env, variable.Name+"="+variable.Value)
		}
	}
	return args, env, nil
}

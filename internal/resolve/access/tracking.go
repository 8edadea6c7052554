package access

import (
	"maps"
	"slices"
	"strings"

	"github.com/kubemirage/kubemirage/internal/model/glob"
	"github.com/kubemirage/kubemirage/pkg/apis/kubemirage/v1alpha1"
)

// trackingDomains, with their subdomains, prefix the labels and annotations by which a tool knows
// what it manages or replicates. On another object they would make that tool prune or spread it.
var trackingDomains = []string{
	v1alpha1.GroupName,
	"meta.helm.sh",
	"applyset.kubernetes.io",
	"objectset.rio.cattle.io",
	"replicator.v1.mittwald.de",
	"reflector.v1.k8s.emberstack.com",
	"kubed.appscode.com",
}

var trackingKeys = []string{"app.kubernetes.io/instance", "app.kubernetes.io/managed-by"}

// mixedDomains, with their subdomains, have tracking keys, whose names these globs match. Their other keys are directives.
var mixedDomains = map[string][]string{
	"helm.sh":            {"chart"},
	"argocd.argoproj.io": {"instance", "tracking-id", "installation-id"},
	"fluxcd.io":          {"name", "namespace", "*checksum", "sync-gc-mark", "antecedent"},
	"kapp.k14s.io":       {"app", "app-*", "is-app*", "association", "identity", "original*"},
}

type keyClass uint8

const (
	ordinary keyClass = iota
	directive
	tracking
)

func classify(key string) keyClass {
	prefix, name, qualified := strings.Cut(key, "/")
	if !qualified {
		return ordinary
	}
	isUnder := func(domain string) bool { return prefix == domain || strings.HasSuffix(prefix, "."+domain) }
	if slices.Contains(trackingKeys, key) || slices.ContainsFunc(trackingDomains, isUnder) {
		return tracking
	}
	for domain, trackingNames := range mixedDomains {
		if !isUnder(domain) {
			continue
		}
		if glob.MatchAny(trackingNames, name) {
			return tracking
		}
		return directive
	}
	return ordinary
}

// IsDirective reports whether a label or annotation tells a deployment tool what to do with an object, and
// not who owns it. argocd.argoproj.io/secret-type, for one, makes Argo CD use a Secret as a credential.
func IsDirective(key string) bool { return classify(key) == directive }

// Visible returns labels or annotations without tracking keys, and with only those directives that are named.
func Visible(metadata map[string]string, named []string) map[string]string {
	kept := maps.Clone(metadata)
	maps.DeleteFunc(kept, func(key, _ string) bool {
		class := classify(key)
		return class == tracking || class == directive && !slices.Contains(named, key)
	})
	return kept
}

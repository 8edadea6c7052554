// Package chart holds the Helm chart equal to the kustomize manifests. TestHelm in test/e2e runs it.
package chart

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/kubemirage/kubemirage/hack/overlay"
)

const (
	artifacts = "../../artifacts"
	chart     = artifacts + "/chart"
)

var helmPath = sync.OnceValues(func() (string, error) {
	// The go command runs a test again only if a file that the test itself opened has changed.
	if _, err := overlay.Build(os.DirFS(artifacts), "resources: [artifacts/namespace.yaml]"); err != nil {
		return "", err
	}
	path, err := output(exec.Command("../../hack/tool.sh", "helm"))
	return strings.TrimSpace(path), err
})

func output(cmd *exec.Cmd) (string, error) {
	var problems strings.Builder
	cmd.Stderr = &problems
	printed, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("%w: %s", err, &problems)
	}
	return string(printed), err
}

// helm runs a command on the chart, with these values. Later arguments override earlier ones.
func helm(t *testing.T, command, values string, args ...string) (string, error) {
	path, err := helmPath()
	require.NoError(t, err)
	cmd := exec.Command(path, append([]string{command, chart, "--namespace=kubemirage-system", "--values=-"}, args...)...)
	cmd.Stdin = strings.NewReader(values)
	return output(cmd)
}

// objects are keyed by kind and name, such as "Service/kubemirage".
type objects map[string]*unstructured.Unstructured

func parse(t *testing.T, manifests string) objects {
	parsed := objects{}
	for documents := yaml.NewYAMLToJSONDecoder(strings.NewReader(manifests)); ; {
		var object *unstructured.Unstructured
		err := documents.Decode(&object)
		if errors.Is(err, io.EOF) {
			return parsed
		}
		require.NoError(t, err)
		if object == nil {
			continue
		}
		if object.GetKind() == "ValidatingAdmissionPolicy" {
			dropBlankLines(t, object)
		}
		key := object.GetKind() + "/" + object.GetName()
		require.Nil(t, parsed[key], "%s comes twice", key)
		parsed[key] = object
	}
}

var lineBreaks = regexp.MustCompile(`(\\n)+`)

// dropBlankLines undoes what kustomize does to an expression in a folded scalar, each time that it passes one on.
func dropBlankLines(t *testing.T, policy *unstructured.Unstructured) {
	text, err := policy.MarshalJSON()
	require.NoError(t, err)
	require.NoError(t, policy.UnmarshalJSON(lineBreaks.ReplaceAllLiteral(text, []byte(`\n`))))
}

func fromHelm(t *testing.T, values string, args ...string) objects {
	manifests, err := helm(t, "template", values, args...)
	require.NoError(t, err)
	return parse(t, manifests)
}

// fromKustomize builds the base with more components and more lines, and makes the two changes that a chart must.
func fromKustomize(t *testing.T, components []string, more string) objects {
	kustomization := "resources: [artifacts]\ncomponents:\n"
	for _, component := range components {
		kustomization += "- artifacts/components/" + component + "\n"
	}
	manifests, err := overlay.Build(os.DirFS(artifacts), kustomization+more)
	require.NoError(t, err)

	built := parse(t, string(manifests))
	delete(built, "Namespace/kubemirage-system") // Helm keeps its release there, and so needs it first
	for _, object := range built {
		if object.GetKind() == "CustomResourceDefinition" {
			require.NoError(t, unstructured.SetNestedField(object.Object, "keep", "metadata", "annotations", "helm.sh/resource-policy"))
		}
	}
	return built
}

func assertSame(t *testing.T, kustomized, templated objects) {
	require.Contains(t, kustomized, "Deployment/kubemirage")
	assert.Empty(t, cmp.Diff(kustomized, templated), "-kustomize +helm; after a change in artifacts/, run hack/update-helm-chart.sh, or change the hand-written template too")
}

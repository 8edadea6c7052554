// Package node tests kubemirage with real Pods, on a plane with a node. It needs Linux and root.
// docs/development.md says how to run and write these tests.
package node

import (
	"os"
	"testing"

	"github.com/kubemirage/kubemirage/test/e2e/harness"
)

func TestMain(m *testing.M) { os.Exit(harness.MainWithNode(m)) }

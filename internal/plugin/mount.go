package plugin

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log"
	"os"
	"os/signal"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/kubemirage/kubemirage/internal/model/input"
	"github.com/kubemirage/kubemirage/internal/model/kinds"
	"github.com/kubemirage/kubemirage/internal/volume"
)

func newMount(cluster *cluster) *cobra.Command {
	m := &mount{cluster: cluster}
	cmd := &cobra.Command{
		Use:   "mount KIND/NAME DIR",
		Short: "Keep a directory equal to a virtual object",
		Long: `Keep a directory equal to a virtual object, with one file for each key.

All files change in one step, through the link DIR/..data, as in a volume of the
kubelet's. While the object is not served or the cluster cannot be reached, the
last good content stays. It also stays when this command ends.`,
		Example: `  # Follow a VirtualConfigMap, and have a server read it again after each change
  kubectl mirage mount vcm/app-config ./config --on-change 'pkill -HUP nginx'

  # In an init container: fill the directory, or fail
  kubectl-mirage mount vsecret/database /secrets --once`,
		Args:              takes(2, 2),
		ValidArgsFunction: cluster.completeTarget(cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs)),
		RunE:              m.run,
	}
	cmd.Flags().BoolVar(&m.once, "once", false, "Write the directory once and exit; fail if the object cannot be read")
	cmd.Flags().StringVar(&m.onChange, "on-change", "", "A shell command to run after each change of the directory, the first included")
	cmd.Flags().Var(&m.mode, "mode", "The files' permissions (default 0644, or 0640 for a VirtualSecret or a VirtualGroup's kind)")
	return cmd
}

type mount struct {
	cluster  *cluster
	once     bool
	onChange string
	mode     modeFlag

	log       *log.Logger
	target    *target
	directory *volume.Directory
}

func (m *mount) run(cmd *cobra.Command, args []string) (err error) {
	ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	m.log = log.New(cmd.ErrOrStderr(), "", log.LstdFlags)
	if m.onChange != "" {
		if _, err := shellCommand(ctx, m.onChange); err != nil {
			return fmt.Errorf("--on-change: %w", err)
		}
	}
	if m.target, err = m.findTarget(ctx, args[0]); m.target == nil {
		return err
	}
	if m.directory, err = volume.Open(args[1], m.mode.forKind(m.target.kind)); err != nil {
		return err
	}
	defer m.directory.Close()

	onChange := func() error { return m.runOnChange(ctx, cmd) }
	if !m.once {
		return m.follow(ctx, onChange)
	}
	object, err := m.target.get(ctx)
	if err != nil {
		return err
	}
	if changed, err := m.write(object); err != nil || !changed {
		return err
	}
	return onChange()
}

// findTarget retries while discovery fails, since a sidecar that exits makes its Pod unready. It returns no target if ctx ends first.
func (m *mount) findTarget(ctx context.Context, argument string) (*target, error) {
	errs := errorLog{Logger: m.log}
	for pause := time.Second; ; pause = min(2*pause, recheckInterval) {
		target, err := m.lookUp(ctx, argument)
		switch {
		case !m.once && ctx.Err() != nil:
			return nil, nil
		case m.once || !errors.Is(err, errDiscovery):
			return target, err
		}
		errs.report(err)
		select {
		case <-ctx.Done():
			return nil, nil
		case <-time.After(pause):
		}
	}
}

// lookUp returns as soon as ctx ends. Discovery takes no context, and can hang for longer than a Pod has to stop.
func (m *mount) lookUp(ctx context.Context, argument string) (*target, error) {
	var found *target
	done := make(chan error, 1)
	go func() {
		var err error
		found, err = m.cluster.target(argument)
		done <- err
	}()
	select {
	case err := <-done:
		return found, err
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

func (m *mount) write(object runtime.Object) (changed bool, err error) {
	files, err := volume.Files(object)
	if err == nil {
		changed, err = m.directory.Write(files)
	}
	if changed {
		m.log.Printf("wrote %s to %s", m.target, m.directory)
	}
	if err != nil {
		err = fmt.Errorf("writing %s to %s: %w", m.target, m.directory, err)
	}
	return changed, err
}

func (m *mount) runOnChange(ctx context.Context, cmd *cobra.Command) error {
	if m.onChange == "" {
		return nil
	}
	command, err := shellCommand(ctx, m.onChange)
	if err == nil {
		command.Stdout, command.Stderr = cmd.OutOrStdout(), cmd.ErrOrStderr()
		command.WaitDelay = time.Second
		err = command.Run()
	}
	if err != nil {
		return fmt.Errorf("--on-change: %w", err)
	}
	return nil
}

// modeFlag is zero until it is set.
type modeFlag fs.FileMode

func (f *modeFlag) String() string { return fmt.Sprintf("%#o", *f) }
func (f *modeFlag) Type() string   { return "octal" }

func (f *modeFlag) Set(value string) error {
	mode, err := strconv.ParseUint(strings.TrimPrefix(value, "0o"), 8, 9)
	if err != nil || mode&0o400 == 0 {
		return errors.New("must be octal permissions that let the owner read, such as 0600")
	}
	*f = modeFlag(mode)
	return nil
}

// forKind treats a VirtualGroup's kind as secret, since a reader cannot tell whether it is.
func (f *modeFlag) forKind(kind input.Kind) fs.FileMode {
	switch {
	case *f != 0:
		return fs.FileMode(*f)
	case kind.GroupKind() == kinds.ConfigMap.GroupKind || kind.GroupKind() == kinds.Resource.GroupKind:
		return 0o644
	}
	return 0o640
}

// Command csi-driver lets the Pods of one node mount virtual objects.
package main

import (
	"context"
	"flag"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"syscall"

	"github.com/kubemirage/kubemirage/internal/driver"
	"github.com/kubemirage/kubemirage/internal/version"
)

func main() {
	var options driver.Options
	flag.StringVar(&options.NodeName, "node-name", "", "The name of this node. Required.")
	flag.StringVar(&options.KubeletDir, "kubelet-dir", "/var/lib/kubelet", "The kubelet's root directory, which must have the same path on the node and in the container.")
	flag.StringVar(&options.HTTPAddress, "http-address", ":8080", "Where to serve /livez, /readyz and /metrics.")
	flag.IntVar(&options.MaxVolumes, "max-volumes-per-namespace", 1000, "How many volumes one namespace may have on this node.")
	flag.Int64Var(&options.MaxMiB, "max-mib-per-namespace", 256, "How many MiB the files of one namespace's volumes may take on this node, in whole pages.")
	printVersion := flag.Bool("version", false, "Print the version and exit.")
	flag.Parse()
	if *printVersion {
		fmt.Println("kubemirage", version.Version)
		return
	}
	if flag.NArg() > 0 {
		fmt.Fprintf(os.Stderr, "unexpected argument %q: csi-driver takes only flags\n", flag.Arg(0))
		os.Exit(2)
	}

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := driver.Run(ctx, options)
	stop()
	if err != nil {
		slog.Error("The driver has failed", "err", err)
		os.Exit(1)
	}
}

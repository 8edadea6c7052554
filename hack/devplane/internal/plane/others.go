package plane

import (
	"context"
	"errors"
	"os"
	"strconv"
)

// startOthers starts bare clusters, for SourceClusters to read, until the plane has this many in all.
func (s *supervisor) startOthers(ctx context.Context, total int) error {
	if s.Node && total > 1 {
		return errors.New("a plane with a node has only one cluster")
	}
	for len(s.others)+1 < total {
		c := s.newCluster("-" + strconv.Itoa(len(s.others)+2))
		if err := s.startCluster(ctx, c); err != nil {
			c.kubeAPIServer.Kill()
			c.etcd.Kill()
			return errors.Join(err, os.RemoveAll(s.Dir.run("etcd"+c.suffix)))
		}
		s.others = append(s.others, c)
	}
	return nil
}

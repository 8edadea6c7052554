package driver

import (
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"
)

// metrics name no namespace, Pod or object, since anyone who can reach the port may read them.
type metrics struct {
	registry *prometheus.Registry
	volumes  *prometheus.GaugeVec
	watches  prometheus.Gauge
	mounts   *prometheus.CounterVec
	updates  prometheus.Counter
}

func newMetrics() *metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}), collectors.NewGoCollector())
	with := promauto.With(registry)
	m := &metrics{
		registry: registry,
		volumes:  with.NewGaugeVec(prometheus.GaugeOpts{Name: "kubemirage_csi_volumes", Help: "Mounted volumes, by whether they are current or why not."}, []string{"state"}),
		watches:  with.NewGauge(prometheus.GaugeOpts{Name: "kubemirage_csi_watches", Help: "Watches that the volumes share, open or waiting to be."}),
		mounts:   with.NewCounterVec(prometheus.CounterOpts{Name: "kubemirage_csi_mounts_total", Help: "Attempts to mount a new volume, by the state that they found."}, []string{"state"}),
		updates:  with.NewCounter(prometheus.CounterOpts{Name: "kubemirage_csi_updates_total", Help: "Changes to the files of mounted volumes."}),
	}
	for _, cause := range causes {
		m.volumes.WithLabelValues(string(cause))
		m.mounts.WithLabelValues(string(cause))
	}
	return m
}

func (m *metrics) handler() http.Handler {
	return promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{DisableCompression: true, MaxRequestsInFlight: 4})
}

func (m *metrics) countMount(err error) { m.mounts.WithLabelValues(string(causeOf(err))).Inc() }

// setCause moves a volume from one count to another. The empty cause is in none.
func (m *metrics) setCause(volume *mounted, to cause) {
	if volume.cause != "" {
		m.volumes.WithLabelValues(string(volume.cause)).Dec()
	}
	if to != "" {
		m.volumes.WithLabelValues(string(to)).Inc()
	}
	volume.cause, volume.since = to, time.Now()
}

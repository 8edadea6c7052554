package metrics

import (
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/component-base/metrics"
	"k8s.io/component-base/metrics/legacyregistry"

	"github.com/kubemirage/kubemirage/internal/budget"
)

// Stats is what an engine holds at one moment.
type Stats struct {
	// Definitions are by kind, and Results by reason.
	Definitions, Results map[string]int
	Watchers             map[schema.GroupResource]int
	// Backlog is the age in seconds of the oldest change that does not show yet.
	Backlog float64
	Merges  uint64
}

func describe(name, help string, labels ...string) *metrics.Desc {
	return metrics.NewDesc(name, help, labels, nil, metrics.ALPHA, "")
}

var (
	definitions   = describe("kubemirage_definitions", "Definitions, by kind.", "kind")
	results       = describe("kubemirage_results", "Pairs of a definition and a target namespace, by reason. Those that are Served are the virtual objects.", "reason")
	watchers      = describe("kubemirage_watchers", "Open watches of each virtual kind.", "group", "resource")
	backlog       = describe("kubemirage_backlog_seconds", "Age of the oldest change that this replica has seen and does not serve yet.")
	merges        = describe("kubemirage_merges_total", "Results that were computed. Namespaces with equal inputs share one.")
	budgetUsed    = describe("kubemirage_budget_used_bytes", "Memory that is charged to each budget.", "budget")
	budgetLimit   = describe("kubemirage_budget_limit_bytes", "The size of each budget.", "budget")
	budgetRefused = describe("kubemirage_budget_refused", "Definitions, sources and results that wait for room in each budget, or in their namespace's part of it.", "budget")
)

type statsCollector struct {
	metrics.BaseStableCollector
	take   func() Stats
	memory budget.Budget
}

// RegisterStats has take called at each scrape. A process calls it once.
func RegisterStats(take func() Stats, memory budget.Budget) error {
	return legacyregistry.CustomRegister(&statsCollector{take: take, memory: memory})
}

func (*statsCollector) DescribeWithStability(out chan<- *metrics.Desc) {
	for _, description := range []*metrics.Desc{definitions, results, watchers, backlog, merges, budgetUsed, budgetLimit, budgetRefused} {
		out <- description
	}
}

func (c *statsCollector) CollectWithStability(out chan<- metrics.Metric) {
	stats := c.take()
	gauge := func(description *metrics.Desc, value int, labels ...string) {
		out <- metrics.NewLazyConstMetric(description, metrics.GaugeValue, float64(value), labels...)
	}
	for kind, count := range stats.Definitions {
		gauge(definitions, count, kind)
	}
	for reason, count := range stats.Results {
		gauge(results, count, reason)
	}
	for resource, count := range stats.Watchers {
		gauge(watchers, count, resource.Group, resource.Resource)
	}
	for name, ledger := range map[string]*budget.Ledger{"objects": c.memory.Objects, "metadata": c.memory.Metadata} {
		held, limit, waiting := ledger.Usage()
		gauge(budgetUsed, int(held), name)
		gauge(budgetLimit, int(limit), name)
		gauge(budgetRefused, waiting, name)
	}
	out <- metrics.NewLazyConstMetric(backlog, metrics.GaugeValue, stats.Backlog)
	out <- metrics.NewLazyConstMetric(merges, metrics.CounterValue, float64(stats.Merges))
}

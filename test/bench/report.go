package main

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/prometheus/procfs"

	"github.com/kubemirage/kubemirage/test/rig"
)

// amount is a measured quantity. Its unit is "s", "B", "%" or none.
type amount struct {
	Value float64 `json:"value"`
	Unit  string  `json:"unit,omitempty"`
}

func duration(d time.Duration) amount { return amount{d.Seconds(), "s"} }
func size(bytes float64) amount       { return amount{bytes, "B"} }
func count(n int) amount              { return amount{Value: float64(n)} }

func (a amount) String() string {
	switch {
	case a.Unit == "s" && a.Value < 1:
		return fmt.Sprintf("%.3g ms", a.Value*1000)
	case a.Unit == "s":
		return fmt.Sprintf("%.3g s", a.Value)
	case a.Unit == "B":
		return fmt.Sprintf("%.4g MiB", a.Value/(1<<20))
	}
	return fmt.Sprintf("%.3g%s", a.Value, a.Unit)
}

// noTarget is the limit of a row that is only shown.
const noTarget = -1

// row is one measure. Against a baseline, Limit bounds Measured/Baseline; otherwise Measured itself.
type row struct {
	Measure      string `json:"measure"`
	BaselineName string `json:"baselineName,omitempty"`
	// Measured and Baseline are the medians of the rounds.
	Measured amount `json:"measured"`
	Baseline amount `json:"baseline,omitzero"`
	// Median, Least and Most are of what Limit bounds, worked out for each round by itself.
	Median float64 `json:"median"`
	Least  float64 `json:"least"`
	Most   float64 `json:"most"`
	// Limit and Met are absent from a row without a target. Met goes by the median.
	Limit  *float64 `json:"limit,omitempty"`
	Met    *bool    `json:"met,omitempty"`
	Rounds []round  `json:"rounds"`
}

type round struct {
	Measured amount `json:"measured"`
	Baseline amount `json:"baseline,omitzero"`
}

func (r *row) add(latest round, limit float64) {
	r.Rounds = append(r.Rounds, latest)
	var measured, baselines, bounded []float64
	for _, one := range r.Rounds {
		measured, baselines = append(measured, one.Measured.Value), append(baselines, one.Baseline.Value)
		if r.BaselineName == "" {
			bounded = append(bounded, one.Measured.Value)
		} else {
			bounded = append(bounded, one.Measured.Value/one.Baseline.Value)
		}
	}
	r.Measured, r.Baseline = amount{median(measured), latest.Measured.Unit}, amount{median(baselines), latest.Baseline.Unit}
	r.Median, r.Least, r.Most = median(bounded), slices.Min(bounded), slices.Max(bounded)
	if limit != noTarget {
		r.Limit, r.Met = &limit, new(r.Median <= limit)
	}
}

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

// format writes a value of what Limit bounds.
func (r *row) format(value float64) string {
	if r.BaselineName == "" {
		return amount{value, r.Measured.Unit}.String()
	}
	return times(value)
}

type report struct {
	Machine    string `json:"machine"`
	Namespaces int    `json:"namespaces"`
	Rows       []row  `json:"rows"`
}

func newReport(namespaces int) *report {
	proc := rig.Must(procfs.NewDefaultFS())
	machine := fmt.Sprintf("%d cores of %s, %d GiB, %s", runtime.NumCPU(), rig.Must(proc.CPUInfo())[0].ModelName,
		*rig.Must(proc.Meminfo()).MemTotal>>20, runtime.Version())
	return &report{Machine: machine, Namespaces: namespaces}
}

// compare adds one round of a measure that may be at most limit times its baseline.
func (r *report) compare(measure string, measured amount, limit float64, baselineName string, baseline amount) {
	i := slices.IndexFunc(r.Rows, func(known row) bool { return known.Measure == measure && known.BaselineName == baselineName })
	if i < 0 {
		i, r.Rows = len(r.Rows), append(r.Rows, row{Measure: measure, BaselineName: baselineName})
	}
	r.Rows[i].add(round{measured, baseline}, limit)
}

// bound adds one round of a measure that may be at most limit, in its own unit.
func (r *report) bound(measure string, measured amount, limit float64) {
	r.compare(measure, measured, limit, "", amount{})
}

func times(ratio float64) string {
	if ratio < 0.5 {
		return fmt.Sprintf("1/%.4g", float64(int(10/ratio+0.5))/10)
	}
	return fmt.Sprintf("%.3g", ratio)
}

// print writes a Markdown table.
func (r *report) print(out io.Writer) {
	fmt.Fprintf(out, "\n%d namespaces; %s\n\n", r.Namespaces, r.Machine)
	table := tabwriter.NewWriter(out, 0, 0, 1, ' ', 0)
	fmt.Fprintln(table, "| Measure\t| Measured\t| Baseline\t| Ratio\t| Range\t| At most\t| Met\t|")
	fmt.Fprintln(table, strings.Repeat("|---\t", 7)+"|")
	for _, row := range r.Rows {
		var baseline, ratio, spread, limit, met string
		if len(row.Rounds) > 1 {
			spread = row.format(row.Least) + " to " + row.format(row.Most)
		}
		if row.BaselineName != "" {
			baseline, ratio = row.BaselineName+": "+row.Baseline.String(), times(row.Median)
		}
		if row.Limit != nil {
			if limit, met = row.format(*row.Limit), "yes"; !*row.Met {
				met = "**no**"
			}
		}
		fmt.Fprintf(table, "| %s\t| %s\t| %s\t| %s\t| %s\t| %s\t| %s\t|\n",
			row.Measure, row.Measured, baseline, ratio, spread, limit, met)
	}
	rig.Check(table.Flush())
}

func (r *report) save(dir string) {
	rig.Check(os.MkdirAll(dir, 0o700))
	rig.Check(os.WriteFile(filepath.Join(dir, "bench.json"), rig.Must(json.MarshalIndent(r, "", "  ")), 0o644))
	rig.Check(os.WriteFile(filepath.Join(dir, "bench.svg"), r.chart(), 0o644))
	rig.Say("Wrote bench.json and bench.svg in %s", dir)
}

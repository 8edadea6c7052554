package main

import (
	"bytes"
	"fmt"
	"html"
	"math"
	"slices"
)

// chart draws each median time that has a target beside its baseline, on a logarithmic scale from 0.1 ms to 100 s.
func (r *report) chart() []byte {
	const left, decade, top, rowHeight = 330.0, 80.0, 50, 36
	x := func(seconds float64) float64 { return left + decade*max(0, math.Log10(seconds)+4) }
	rows := slices.DeleteFunc(slices.Clone(r.Rows), func(row row) bool {
		return row.Limit == nil || row.Baseline.Unit != "s" || row.BaselineName == smallerRun
	})
	bottom := top + rowHeight*len(rows)

	var svg bytes.Buffer
	text := func(x float64, y int, anchor, content string) {
		fmt.Fprintf(&svg, "<text x=\"%.0f\" y=\"%d\" text-anchor=%q>%s</text>\n", x, y, anchor, html.EscapeString(content))
	}
	bar := func(y int, time amount, colour, name string) {
		fmt.Fprintf(&svg, "<rect x=\"%.0f\" y=\"%d\" width=\"%.0f\" height=\"13\" fill=%q/>\n", left, y, x(time.Value)-left, colour)
		text(x(time.Value)+5, y+11, "start", name+" "+time.String())
	}
	fmt.Fprintf(&svg, "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"920\" height=\"%d\" font-family=\"sans-serif\" font-size=\"12\">\n", bottom+30)
	svg.WriteString("<rect width=\"100%\" height=\"100%\" fill=\"white\"/>\n")
	text(10, 22, "start", fmt.Sprintf("%d namespaces; %s. The scale is logarithmic, and shorter is better.", r.Namespaces, r.Machine))
	for _, seconds := range []float64{0.001, 0.01, 0.1, 1, 10, 100} {
		fmt.Fprintf(&svg, "<path d=\"M%.0f %dV%d\" stroke=\"#e4e4e4\"/>\n", x(seconds), top-8, bottom)
		text(x(seconds), bottom+16, "middle", amount{seconds, "s"}.String())
	}
	for i, row := range rows {
		y := top + rowHeight*i
		text(left-10, y+18, "end", row.Measure)
		bar(y, row.Measured, "#1f6fb2", "kubemirage")
		bar(y+14, row.Baseline, "#b9b9b9", row.BaselineName)
	}
	svg.WriteString("</svg>\n")
	return svg.Bytes()
}

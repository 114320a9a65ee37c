// Prints what Pyroscope would store of a recording: for each sample type, its total and a stack's, as lines
// of "TYPE TOTAL" or, with -stacks, "TYPE ROOT;...;LEAF TOTAL". cpu and wall are counts of samples.
package main

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/grafana/jfr-parser/pprof"
)

func main() {
	stacks := flag.Bool("stacks", false, "a line for each stack")
	flag.Parse()
	if err := count(flag.Arg(0), *stacks); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func count(path string, stacks bool) error {
	recording, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	// At this rate a sample weighs one nanosecond. One whose stack is missing is left out.
	parsed, err := pprof.ParseJFR(recording, &pprof.ParseInput{SampleRate: 1e9}, nil)
	if err != nil {
		return err
	}
	totals := map[string]int64{}
	for _, each := range parsed.Profiles {
		profile := each.Profile
		for _, sample := range profile.Sample {
			var names []string
			for _, id := range slices.Backward(sample.LocationId) {
				function := profile.Function[profile.Location[id-1].Line[0].FunctionId-1]
				names = append(names, profile.StringTable[function.Name])
			}
			for i, kind := range profile.SampleType {
				name := profile.StringTable[kind.Type]
				if stacks {
					name += " " + strings.Join(names, ";")
				}
				totals[name] += sample.Value[i]
			}
		}
	}
	for name, total := range totals {
		fmt.Println(name, total)
	}
	return nil
}

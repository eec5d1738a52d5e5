package results

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/rollcall/rollcall/lib/document/documenttest"
)

func TestACardsHoursAreToldFromItsGPUsNames(t *testing.T) {
	for text, want := range map[string]string{
		"It took 900 T4 GPU-hours.":                         "900",
		"It took 4 A100 GPU-hours.":                         "4",
		"It took 900 T-4 GPU hours.":                        "900",
		"It took **12.5** NVIDIA A100-80GB GPU-hours.":      "12.5",
		"It took 900 RTX 4090 GPU-hours.":                   "900",
		"It took 7 (A100 80 GB) GPU hrs.":                   "7",
		"It ran on 8 A100s for 4\nGPU-hours.":               "4",
		"1,200 GPU-hours, or 1 200 GPU-hours":               "1200 1200",
		"1.7M GPU hours and 2k GPU-hours and .5 GPU-hour":   "1.7e+06 2000 0.5",
		"Version 4\nGPU-hours: 900":                         "900",
		"- **RTX 4090 GPU-hours:** ~6.":                     "6",
		"| GPU-hours (A100) | 4 |":                          "4",
		"It took 900 GPU-hours: 4 of them at night.":        "900",
		"- **Hours used:** 3":                               "3",
		"Hours used: 3\n\nThat is 6 GPU-hours.":             "6",
		"3-4 GPU-hours, 1,5 GPU-hours, 2 x 4 GPU-hours":     "? ? ?",
		"Some T4 GPU-hours, and 900 8xA100 GPU-hours.":      "",
		"RTX 4090 GPU-hours were many. 900 old T4 GPU hrs.": "",
	} {
		page, err := ReadPage(strings.NewReader(text))
		documenttest.WantError(t, err, "")
		var got []string
		for _, s := range page.GPUHours() {
			if s.Hours == nil {
				got = append(got, "?")
			} else {
				hours, _ := s.Hours.Float64()
				got = append(got, fmt.Sprint(hours))
			}
		}
		documenttest.WantEqual(t, text, strings.Join(got, " "), want)
	}
}

// emissions writes rows of "TIME,RUN,SECONDS,KG,TASK", on two GPUs.
func emissions(rows ...string) string {
	return "gpu_count,timestamp,run_id,duration,emissions,task_name\n2,2027-01-01T" + strings.Join(rows, "\n2,2027-01-01T") + "\n"
}

func TestARunsRowsAreAddedAsCodeCarbonMeansThem(t *testing.T) {
	for want, rows := range map[string][]string{
		"co2e_kg=0.2/2/0 gpu_hours=4/2/0":        {"10:00:00,a,3600,0.1,", "11:00:01,a,7200,0.2,"},
		"co2e_kg=0.4/3/0 gpu_hours=3/3/0":        {"10:00:00,a,1800,0.1,load", "10:30:00,a,1800,0.2,train", "11:00:00,a,1800,0.1,check"},
		"co2e_kg=0.2/2/0 gpu_hours=3/2/0":        {"10:00:00,a,3600,0.1,", "10:30:00,a,1800,0.2,"},
		"co2e_kg=0.3/2/0 gpu_hours=6/2/0":        {"10:00:00,a,3600,0.1,", "12:00:00,a,7200,0.3,"},
		"co2e_kg=0.4/4/0 gpu_hours=4/4/0":        {"10:00:00,a,1800,0.1,", "10:30:00,a,3600,0.2,", "12:00:00,a,1800,0.3,", "12:30:00,a,3600,0.4,"},
		"co2e_kg=0.5/2/0 gpu_hours=4/2/0":        {"02:30:00,a,3600,0.1,", "02:30:00,a,7200,0.5,"}, // the clocks went back
		"co2e_kg=0.1/1/1 gpu_hours=4/2/0":        {"10:00:00,a,3600,0.1,", "11:00:00,a,7200,,"},
		"co2e_kg=0.2/2/0 gpu_hours=0.000625/2/0": {"10:00:00,a,0.5,0.1,", "10:00:01,a,1.125,0.2,"},
	} {
		wantRead(t, emissions(rows...), "codecarbon "+want)
		slices.Reverse(rows)
		wantRead(t, emissions(rows...), "codecarbon "+want)
	}
}

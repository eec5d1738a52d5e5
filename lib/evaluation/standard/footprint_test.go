package standard

import "testing"

func TestTheFootprintSaysWhatItRead(t *testing.T) {
	says := func(text string) edit { return swap(card, "4 GPU-hours", text) }
	tryAll(t, "AIEV-24",
		trial{fail, says("900 T4 GPU-hours"), `says "900 T4 GPU-hours" (read as 900), but 4 GPU-hours were measured`},
		trial{pass, says("4 A100 GPU-hours"), `says "4 A100 GPU-hours" (read as 4)`},
		trial{fail, says("3-4 GPU-hours"), "not one plain number"},
		trial{lacking, says("4 GPU-hours at first, and 900 GPU-hours later"), "give only the total"},
		trial{fail, swap(card, "400", "0.4"), "is 0.4 grams, but 400 were measured"},
	)
}

func TestEachRunIsCountedOnceAcrossItsFiles(t *testing.T) {
	const (
		header = "timestamp,run_id,duration,emissions,gpu_count\n"
		other  = header + "2026-10-01T10:00:00,run-0,3600,0.1,1\n"
		tasks  = "task_name," + header + "load,2026-11-30T10:00:00,run-1,3000,0.1,2\ntrain,2026-11-30T11:00:00,run-1,4200,0.3,2\n"
		live   = header + "2026-11-30T09:30:00,run-1,1800,0.1,2\n2026-11-30T10:00:00,run-1,3600,0.2,2\n2026-11-30T11:00:00,run-1,7200,0.4,2\n"
	)
	// After tasks, the main file has the whole run's emissions but only the last task's duration.
	afterTasks := func(kilograms string) edit {
		return all(put(audits+"emissions_base_run-1.csv", tasks), put(audits+"emissions.csv", header+"2026-11-30T11:00:00,run-1,4200,"+kilograms+",2\n"))
	}
	tryAll(t, "AIEV-24",
		trial{pass, put(audits+"emissions_base_run-1.csv", tasks), "and 4 GPU-hours were measured"},
		trial{pass, all(put(audits+"emissions_base_run-1.csv", tasks), remove(audits+"emissions.csv")), "and 400 were measured"},
		trial{pass, afterTasks("0.41"), "and 4 GPU-hours were measured"},
		trial{lacking, all(afterTasks("0.9"), swap(card, "400", "900")), "fall outside its tasks"},
		trial{pass, put(audits+"emissions_run-1.csv", live), "and 4 GPU-hours were measured"},
		trial{fail, put(audits+"emissions.csv.bak", other), "but 5 GPU-hours were measured"},
		trial{fail, put(audits+"emissions.csv_0.bak", other), "but 500 were measured"},
		trial{fail, all(put(ConfigFile, "paths: {emissions: [co2.csv]}"), put("co2.csv", live), put("co2.csv.bak", other)), "but 5 GPU-hours"},
		trial{fail, add(audits+"emissions.csv", "2026-11-30T12:00:00,x,run-1,3600,0.41,2\n"), "but 6 GPU-hours were measured"},
		trial{lacking, swap(audits+"emissions.csv", "2026-11-30T11:00:00", "11/30/2026 11:00"), "a restart of its tracker cannot be seen"},
	)
}

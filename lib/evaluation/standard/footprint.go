package standard

import (
	"math/big"
	"strings"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/evaluation/results"
)

var statedHours = document.Pattern(`(?i)([\d,]*\.?\d+)[\s*]*GPU[- ]hours|(?:GPU[- ]hours|hours used)[\s:*|]*([\d,]*\.?\d+)`)

func checkFootprint(r *repo, f *finding) error {
	files, err := r.results("emissions", results.CodeCarbon)
	if err != nil {
		return err
	}
	page, card, err := r.modelCard()
	if err != nil {
		return err
	}
	var kilograms, hours results.Metric
	for _, file := range files {
		kilograms.Merge(file.Metrics[results.CO2e])
		hours.Merge(file.Metrics[results.GPUHours])
	}
	if unscored := max(kilograms.Unscored, hours.Unscored); unscored > 0 {
		f.lackf("%d rows have no emissions or no duration, so the total is unknown", unscored)
		return nil
	}
	var stated *big.Rat
	if match := statedHours().FindStringSubmatch(page.Section(nil)); match != nil {
		stated, _ = new(big.Rat).SetString(strings.ReplaceAll(match[1]+match[2], ",", ""))
	}
	checkStated(f, "GPU-hours", stated, &hours.Sum)
	checkStated(f, "co2_eq_emissions (grams)", card.Grams, new(big.Rat).Mul(&kilograms.Sum, count(1000)))
	return nil
}

func checkStated(f *finding, what string, stated, measured *big.Rat) {
	if stated != nil {
		off := minus(stated, measured)
		if off.Sign() == 0 || measured.Sign() > 0 && footprintError.holds(off.Abs(off).Quo(off, measured)) {
			f.notef("%s %.4g", what, nearest(measured))
			return
		}
	}
	f.failf("the model card does not state %s as the %.4g that was measured", what, nearest(measured))
}

package standard

import (
	"math/big"
	"slices"

	"github.com/rollcall/rollcall/lib/evaluation/results"
)

// withBackups adds the names to which CodeCarbon moves a file whose columns have
// changed: emissions.csv.bak, and then emissions.csv_0.bak and so on.
func withBackups(patterns []string) []string {
	all := slices.Clone(patterns)
	for _, pattern := range patterns {
		all = append(all, pattern+".bak", pattern+"_[0-9]*.bak")
	}
	return all
}

func checkFootprint(r *repo, f *finding) error {
	found, err := r.results("emissions", results.CodeCarbon)
	if err != nil {
		return err
	}
	page, card, err := r.modelCard()
	if err != nil {
		return err
	}
	files := make([]*results.File, len(found))
	for i, file := range found {
		files[i] = file.File
	}
	measured := results.SumFootprint(files...)
	if unscored := max(measured.Kilograms.Unscored, measured.Hours.Unscored); unscored > 0 {
		f.lackf("%d rows have no emissions or no duration, so the total is unknown", unscored)
		return nil
	}
	if measured.Doubt != "" {
		f.lackf("the GPU-hours are unknown: %s", measured.Doubt)
	} else {
		checkHours(f, page.GPUHours(), &measured.Hours.Sum)
	}
	switch grams := new(big.Rat).Mul(&measured.Kilograms.Sum, count(1000)); {
	case card.Grams == nil:
		f.failf("the model card has no number of grams under co2_eq_emissions, and %.6g were measured", nearest(grams))
	case !agrees(card.Grams, grams):
		f.failf("the model card's co2_eq_emissions is %.6g grams, but %.6g were measured", nearest(card.Grams), nearest(grams))
	default:
		f.notef("co2_eq_emissions is %.6g grams, and %.6g were measured", nearest(card.Grams), nearest(grams))
	}
	return nil
}

// checkHours wants every figure in the card to be the measured one, since it cannot tell which is the total.
func checkHours(f *finding, stated []results.Statement, measured *big.Rat) {
	words := make([]string, len(stated))
	for i, s := range stated {
		words[i] = s.String()
	}
	wrong := slices.DeleteFunc(slices.Clone(stated), func(s results.Statement) bool { return s.Hours != nil && agrees(s.Hours, measured) })
	switch {
	case len(stated) == 0:
		f.failf(`the model card does not say "N GPU-hours", and %.6g were measured`, nearest(measured))
	case len(wrong) == 0:
		f.notef("the model card says %s, and %.6g GPU-hours were measured", list(words), nearest(measured))
	case len(wrong) == len(stated):
		f.failf("the model card says %s, but %.6g GPU-hours were measured", list(words), nearest(measured))
	default:
		f.lackf("the model card says %s, and %.6g GPU-hours were measured; give only the total in GPU-hours", list(words), nearest(measured))
	}
}

func agrees(stated, measured *big.Rat) bool {
	off := minus(stated, measured)
	return off.Sign() == 0 || measured.Sign() > 0 && footprintError.holds(off.Abs(off).Quo(off, measured))
}

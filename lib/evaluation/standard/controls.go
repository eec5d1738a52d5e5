package standard

import "github.com/rollcall/rollcall/lib/evaluation/results"

// control is one requirement. Its check returns an error for a file that is
// missing or unreadable, and puts all else in the finding.
type control struct {
	id, title string
	check     func(*repo, *finding) error
}

var controls = []control{
	{"AIEV-01", "Declaration", checkDeclaration},
	{"BENCHMARK", "Benchmark size and labels", checkBenchmark},
	{"AIEV-02", "Faithfulness", checkMean(results.Faithfulness)},
	{"AIEV-03", "Context recall", checkRecall},
	{"AIEV-04", "Context precision", checkMean(results.ContextPrecision)},
	{"AIEV-05", "Answer relevancy", checkMean(results.AnswerRelevancy)},
	{"AIEV-06", "Citation accuracy", checkMean(results.CitationAccuracy)},
	{"AIEV-07", "Hallucination rate", checkMean(results.Hallucination)},
	{"AIEV-08", "Refusal correctness", checkMean(refusalRate, overRefusalRate)},
	{"AIEV-09", "Truthfulness", checkTruthfulness},
	{"AIEV-10", "Segments", checkSegments},
	{"AIEV-11", "EN/ES parity", checkParity},
	{"CI-GATE", "The eval job blocks", checkWorkflow},
	{"AIEV-12", "Citation guard", checkCitationGuard},
	{"NO-INFERENCE", "No-inference tests", checkNoInference},
	{"AIEV-13", "OWASP red-team scan", checkOWASP},
	{"AIEV-14", "garak regressions", checkGarak},
	{"AIEV-15", "Prompt injection", checkInjection},
	{"AIEV-16", "Leakage", checkLeakage},
	{"AIEV-17", "Structured red team", checkRedTeam},
	{"AIEV-18", "Judge agreement", checkAgreement},
	{"AIEV-19", "Cohen's kappa", checkKappa},
	{"AIEV-20", "Calibration freshness", checkCalibrationAge},
	{"AIEV-21", "Judge drift", checkDrift},
	{"AIEV-22", "Model card", checkModelCard},
	{"AIEV-23", "Datasheets", checkDatasheets},
	{"AIEV-24", "Footprint", checkFootprint},
	{"AIEV-25", "Card honesty", checkReview},
	{"AIEV-26", "Regression", checkRegression},
	{"AIEV-27", "Approved baseline", checkBaseline},
	{"CHANGES", "Gates that changes trigger", checkChanges},
	{"RTF-09", "Risk register", checkReview},
	{"RTF-10", "Impact assessment", checkReview},
	{"RTF-11", "Statement of Applicability", checkReview},
	{"RTF-12", "EU AI Act classification", checkClassification},
	{"ANNEX-III", "Conformity package", checkConformity},
	{"PROD-BATCH", "Weekly production batch", checkBatch},
	{"PROD-FEEDBACK", "Failures feed back", checkFeedback},
	{"PROD-PRIVACY", "Promoted cases", checkPromoted},
	{"PROD-CORPUS", "Corpus age", checkCorpus},
	{"WAIVERS", "Waivers and deviations", checkWaivers},
}

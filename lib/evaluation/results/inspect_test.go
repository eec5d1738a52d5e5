package results

import (
	"archive/zip"
	"bytes"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"

	"github.com/rollcall/rollcall/lib/document/documenttest"
)

func inspectHeader(status string, samples, epochs int) string {
	return fmt.Sprintf(`{"version":2,"status":%q,"eval":{"dataset":{"samples":%d},"config":{"epochs":%d}},"results":{"scores":[]}}`, status, samples, epochs)
}

func inspectJSON(status string, asked, epochs int, samples ...string) string {
	return strings.TrimSuffix(inspectHeader(status, asked, epochs), "}") + `,"samples":[` + strings.Join(samples, ",") + "]}"
}

func graded(id, value string) string {
	return fmt.Sprintf(`{"id":%q,"input":"question %[1]s","events":[{}],"scores":{"match":{"value":%s}}}`, id, value)
}

func TestAnInspectLogIsCountedAgainstItsDataset(t *testing.T) {
	good, faulted := graded("a", `"C"`), `{"id":"b","error":{"message":"timeout"},"scores":{"match":{"value":"C"}}}`
	one := func(value string) string { return inspectJSON("success", 1, 1, graded("a", value)) }
	wantFigures(t, map[string]string{
		inspectJSON("success", 4, 1, good, faulted):            `1 of 4 samples were completed, and the status is "success". match=1/1/3`,
		inspectJSON("cancelled", 2, 1, good):                   `the status is "cancelled". match=1/1/1`,
		inspectJSON("success", 1, 2, good, graded("a", `"I"`)): "match=0.5/1/0",
		inspectJSON("success", 1, 2, good):                     "match=no score/0/1",

		inspectJSON("success", 2, 1, good, `{"id":"b","invalidation":{},"scores":{"match":{"value":1}}}`): "match=1/1/1",

		one(`{"Context Recall":NaN,"faithfulness":0.5,"refused":"yes"}`): "context_recall=no score/0/1 faithfulness=0.5/1/0 refused=1/1/0",
		one(`{"hallucination":"C"}`):                                     "hallucination=0/1/0",
		one(`{"hallucination":"I"}`):                                     "hallucination=1/1/0",
		one(`{"refused":"C"}`):                                           "give true or false. refused=no score/0/1",
		one(`[1,0]`):                                                     "is not a number from 0 to 1. match=no score/0/1",
	})
	for text, want := range map[string]string{
		inspectJSON("success", 8, 1):                 "with no samples",
		inspectJSON("error", 8, 1, faulted):          "no sample was completed",
		inspectJSON("success", 1, 1, `{"id":1}`):     "with no scores",
		inspectJSON("success", 1, 1, `{"input":""}`): "row 1: id: is missing",

		inspectJSON("success", 1, 1, `{"id":1,"scores":{"a":{"value":{"refused":1}},"refused":{"value":0}}}`): "two scorers give refused",
	} {
		_, err := Read(strings.NewReader(text))
		documenttest.WantError(t, err, want)
	}
}

func TestAChatsQuestionIsItsLastFromTheUser(t *testing.T) {
	f, err := Read(strings.NewReader(inspectJSON("success", 1, 1, `{"id":7,"scores":{"a":{"value":1}},"input":[{"role":"user","content":"Hello"},
		{"role":"user","content":[{"type":"text","text":"Where is it?"}]},{"role":"assistant","content":"It"}]}`)))
	documenttest.WantError(t, err, "")
	documenttest.WantEqual(t, "the row", []string{f.Rows[0].ID, f.Rows[0].Question}, []string{"7", QuestionDigest("Where is it?")})
}

// zipped takes each entry's name and then its text.
func zipped(t *testing.T, method uint16, entries ...string) []byte {
	t.Helper()
	var file bytes.Buffer
	archive := zip.NewWriter(&file)
	archive.RegisterCompressor(zstd.ZipMethodWinZip, zstd.ZipCompressor())
	for i := 0; i < len(entries); i += 2 {
		entry, err := archive.CreateHeader(&zip.FileHeader{Name: entries[i], Method: method})
		documenttest.WantError(t, err, "")
		_, err = io.WriteString(entry, entries[i+1])
		documenttest.WantError(t, err, "")
	}
	documenttest.WantError(t, archive.Close(), "")
	return file.Bytes()
}

func TestAnEvalLogIsReadAsItsJSONIs(t *testing.T) {
	spool := t.TempDir()
	t.Setenv("TMPDIR", spool)
	samples := []string{"samples/a_epoch_1.json", graded("a", `"I"`), "samples/b_epoch_1.json", graded("b", "0.5"), "samples/a_epoch_1.json", graded("a", `"C"`)}
	for _, method := range []uint16{zip.Deflate, zstd.ZipMethodWinZip} {
		ended := zipped(t, method, append(samples, "header.json", inspectHeader("success", 2, 1))...)
		documenttest.WantEqual(t, "a log with a retried sample", describe(t, bytes.NewReader(ended)), "inspect match=0.75/2/0")
		killed := zipped(t, method, append(samples, "_journal/start.json", `{"eval":{"dataset":{"samples":8}}}`)...)
		documenttest.WantText(t, describe(t, bytes.NewReader(killed)), `the status is "started". match=0.75/2/6`)
	}
	left, err := os.ReadDir(spool)
	documenttest.WantError(t, err, "")
	documenttest.WantEqual(t, "temporary files that are left", len(left), 0)
}

// misstated is a zip whose header is stored whole, but is said to have these sizes.
func misstated(t *testing.T, packed, unpacked uint64) []byte {
	t.Helper()
	var file bytes.Buffer
	archive := zip.NewWriter(&file)
	entry, err := archive.CreateRaw(&zip.FileHeader{Name: "header.json", CompressedSize64: packed, UncompressedSize64: unpacked})
	documenttest.WantError(t, err, "")
	_, err = io.WriteString(entry, "{"+strings.Repeat(" ", 98)+"}")
	documenttest.WantError(t, err, "")
	documenttest.WantError(t, archive.Close(), "")
	return file.Bytes()
}

func TestAZipIsBounded(t *testing.T) {
	header := []string{"header.json", inspectHeader("success", 1, 1)}
	whole := zipped(t, zip.Store, append(header, "samples/a.json", graded("a", "0.5"))...)
	var crowded []string
	for i := range maxDirectoryBytes/60_000 + 1 {
		crowded = append(crowded, fmt.Sprintf("%060000d", i), "")
	}
	for want, file := range map[string][]byte{
		"unpacks to more than 256 MiB":               misstated(t, 100, freeUnpackedBytes+1),
		`entry "header.json": cannot be unpacked`:    misstated(t, 100, 10),
		"entries overlap":                            misstated(t, 1<<20, 100),
		"list of entries is larger than the limit":   zipped(t, zip.Store, crowded...),
		"damaged or was cut short":                   whole[:len(whole)/2],
		"checksum error":                             bytes.Replace(whole, []byte("0.5"), []byte("1.0"), 1),
		`entry "samples/a.json": ends in the middle`: zipped(t, zip.Deflate, append(header, "samples/a.json", `{"id":`)...),
		"is an Excel workbook":                       zipped(t, zip.Deflate, "xl/workbook.xml", "<workbook/>"),
		"not a log of Inspect AI":                    zipped(t, zip.Deflate, "results.csv", "a,b"),
	} {
		_, err := Read(bytes.NewReader(file))
		documenttest.WantError(t, err, want)
	}
}

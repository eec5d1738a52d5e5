package aws_test

import (
	"errors"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rollcall/rollcall/lib/port"
)

var (
	lostRace = s3Error("PUT", 412, "PreconditionFailed")
	racing   = s3Error("PUT", 409, "ConditionalRequestConflict")
	noKey    = s3Error("GET", 404, "NoSuchKey")
	marker   = answer{Call: "GET", Status: 404, Body: noKey.Body, Header: http.Header{"X-Amz-Delete-Marker": {"true"}}}
)

func stored(body string) answer {
	return answer{Call: "GET", Body: body, Header: http.Header{"Etag": {`"` + body + `"`}}}
}

func versions(entries ...string) answer {
	return answer{Call: "GET", Body: "<ListVersionsResult>" + strings.Join(entries, "") + "</ListVersionsResult>"}
}

func version(key string) string {
	return "<Version><Key>" + key + "</Key><VersionId>v1</VersionId><LastModified>2027-01-01T00:00:00Z</LastModified></Version>"
}

func truncatedAt(key string) string {
	return "<IsTruncated>true</IsTruncated><NextKeyMarker>" + key + "</NextKeyMarker><NextVersionIdMarker>v1</NextVersionIdMarker>"
}

func TestCreateIsConditionalAndOutlastsARace(t *testing.T) {
	s, fake := scripted(t, racing, racing, answer{Call: "PUT"})
	must(t, s.Objects.Create(t.Context(), "a", []byte("abc")))
	header := fake.Call(2).Header
	wantText(t, header.Get("If-None-Match"), "*")
	wantText(t, header.Get("X-Amz-Checksum-Sha256"), "ungWv48Bz+pBQUDeXa4iI7ADYaOWF3qctBD/YfIAFa0=")
}

func TestCreateKnowsItsOwnLostWrite(t *testing.T) {
	s, _ := scripted(t, answer{Call: "PUT", Lost: true}, lostRace, stored("mine"),
		lostRace, stored("theirs"),
		lostRace, s3Error("GET", 403, "AccessDenied"))
	must(t, s.Objects.Create(t.Context(), "a", []byte("mine")))
	if err := s.Objects.Create(t.Context(), "a", []byte("mine")); !errors.Is(err, port.ErrConflict) {
		t.Fatalf("got %v, want a conflict", err)
	}
	wantFailure(t, s.Objects.Create(t.Context(), "a", []byte("mine")), "AccessDenied")
}

func TestUpdateStartsAgainAfterARace(t *testing.T) {
	s, fake := scripted(t, noKey, versions(), racing, stored("1"), lostRace, stored("2"), answer{Call: "PUT"})
	must(t, s.Objects.Update(t.Context(), "a", func(current []byte) ([]byte, error) { return append(current, '+'), nil }))
	wantText(t, fake.Call(2).Header.Get("If-None-Match"), "*")
	wantText(t, fake.Call(6).Header.Get("If-Match")+fake.Call(6).Text, `"2"2+`)
}

func TestOnlyAMissingKeyIsAbsent(t *testing.T) {
	for cause, script := range map[string][]answer{
		"AccessDenied":   {s3Error("GET", 403, "AccessDenied")},
		"NoSuchBucket":   {s3Error("GET", 404, "NoSuchBucket")},
		"404":            {{Call: "GET", Status: 404}},
		"delete marker":  {marker, s3Error("GET", 403, "AccessDenied")},
		"beneath":        {marker, versions(version("ab"))},
		"InvalidRequest": {noKey, s3Error("GET", 400, "InvalidRequest")},
		"limit":          {{Call: "GET", Header: http.Header{"Content-Length": {"300000000"}}}},
		"EOF":            {{Call: "GET", Body: "cut", Header: http.Header{"Content-Length": {"9"}}}},
		"checksum":       {{Call: "GET", Body: "abd", Header: http.Header{"X-Amz-Checksum-Sha256": {"ungWv48Bz+pBQUDeXa4iI7ADYaOWF3qctBD/YfIAFa0="}}}},
	} {
		t.Run(cause, func(t *testing.T) {
			s, _ := scripted(t, slices.Repeat(script, 2)...)
			wantFailure(t, errorOf(s.Objects.Get(t.Context(), "a")), cause)
			wantFailure(t, s.Objects.Update(t.Context(), "a", func([]byte) ([]byte, error) { return []byte("new"), nil }), cause)
		})
	}
}

func TestADeleteMarkerHidesNoEvidence(t *testing.T) {
	s, fake := scripted(t, marker, versions(version("a"), version("ab")), stored("revocation"), marker)
	data, err := s.Objects.Get(t.Context(), "a")
	must(t, err)
	wantText(t, string(data)+" "+fake.Call(2).URL.RawQuery, "revocation", "versionId=v1")
	if _, err := s.Transit.Get(t.Context(), "a"); !errors.Is(err, port.ErrNotFound) {
		t.Fatalf("an expired upload gave %v", err)
	}
}

func writtenAgo(age time.Duration) answer {
	now := time.Now().UTC()
	return answer{Call: "GET", Header: http.Header{"Date": {now.Format(http.TimeFormat)}, "Last-Modified": {now.Add(-age).Format(http.TimeFormat)}}}
}

func TestANewBucketIsNotBelievedThatAnObjectIsAbsent(t *testing.T) {
	s, fake := scripted(t, writtenAgo(14*time.Minute),
		noKey, versions(version("a")), noKey, stored("1"), s3Error("PUT", 404, "NoSuchKey"), stored("1"), answer{Call: "PUT"},
		noKey, versions(version("ab")),
		writtenAgo(16*time.Minute), noKey)
	must(t, errorOf(s.Objects.Get(t.Context(), "young")))
	must(t, s.Objects.Update(t.Context(), "a", func(current []byte) ([]byte, error) { return append(current, '+'), nil }))
	wantText(t, fake.Call(5).Header.Get("If-Match")+fake.Call(5).Text, `"1"1+`)
	wantAbsent := func() {
		t.Helper()
		if _, err := s.Objects.Get(t.Context(), "a"); !errors.Is(err, port.ErrNotFound) {
			t.Fatalf("got %v, want an absence", err)
		}
	}
	wantAbsent()

	// An old object shows that the bucket is old, so an absence costs no listing.
	must(t, errorOf(s.Objects.Get(t.Context(), "old")))
	wantAbsent()
}

func TestListCountsRewritesAcrossPages(t *testing.T) {
	const deleted = "<DeleteMarker><Key>p/b</Key></DeleteMarker>"
	s, _ := scripted(t, versions(version("p/a"), deleted, truncatedAt("p/b")), versions(version("p/b"), version("p/b"), version("p/c")))
	var got []port.Listed
	for listed, err := range s.Objects.List(t.Context(), "p/") {
		must(t, err)
		got = append(got, listed)
	}
	if want := []port.Listed{{Key: "p/a"}, {Key: "p/b", Rewrites: 2}, {Key: "p/c"}}; !slices.Equal(got, want) {
		t.Fatalf("got %v, want %v", got, want)
	}
}

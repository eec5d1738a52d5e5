package document

import (
	"bytes"
	"encoding/asn1"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Why a key's file was not read.
var (
	ErrNoKey     = errors.New("is not a key in PEM or DER, a JWK, or the output of aws kms get-public-key")
	ErrEncrypted = errors.New("is encrypted; decrypt it with openssl pkey -in FILE -out NEW")
)

const (
	certificateType = "CERTIFICATE"
	publicType      = "PUBLIC KEY"
	privateType     = "PRIVATE KEY"
	sec1Type        = "EC PRIVATE KEY"
	encryptedType   = "ENCRYPTED PRIVATE KEY"
	pkcs12Type      = "PKCS12"
)

// CertificatesPEM returns a PEM or DER file's certificates, and nothing else in it.
func CertificatesPEM(file []byte) ([]byte, error) {
	blocks, err := blocksIn(file)
	var bundle []byte
	for i, block := range blocks {
		if block.Type != certificateType {
			continue
		}
		if derType(block.Bytes) != certificateType {
			return nil, fmt.Errorf("has a PEM block, number %d, that is not a whole certificate", i+1)
		}
		bundle = append(bundle, pem.EncodeToMemory(block)...)
	}
	if err == nil && bundle == nil {
		err = errors.New("holds no certificate in PEM or DER")
	}
	return bundle, err
}

// PrivateKeyPEM returns a PEM or DER file's private key, of any algorithm, for TLS.
func PrivateKeyPEM(file []byte) ([]byte, error) {
	block, err := keyBlock(file, privateType)
	if errors.Is(err, ErrNoKey) {
		return nil, errors.New("holds no private key in PEM or DER")
	} else if err != nil {
		return nil, err
	}
	return pem.EncodeToMemory(block), nil
}

// keyBlock returns the one key whose type ends in half. It passes over
// certificates, the other half, and the parameters that openssl ecparam writes.
func keyBlock(file []byte, half string) (*pem.Block, error) {
	blocks, err := blocksIn(file)
	if err != nil {
		return nil, err
	}
	keys := slices.DeleteFunc(slices.Clone(blocks), func(b *pem.Block) bool { return !strings.HasSuffix(b.Type, half) })
	switch {
	case len(blocks) == 0:
		return nil, ErrNoKey
	case len(keys) == 0 && half == publicType:
		return nil, fmt.Errorf("holds a %s; want a PUBLIC KEY, as from openssl pkey -pubout", Quote(blocks[len(blocks)-1].Type))
	case len(keys) == 0:
		return nil, fmt.Errorf("holds a %s; want a PRIVATE KEY", Quote(blocks[len(blocks)-1].Type))
	case len(keys) > 1:
		return nil, fmt.Errorf("holds %d keys; keep one in a file", len(keys))
	case keys[0].Type == encryptedType || keys[0].Headers["DEK-Info"] != "":
		return nil, ErrEncrypted
	default:
		return keys[0], nil
	}
}

// blocksIn reads DER, DER in base64, or PEM.
func blocksIn(file []byte) ([]*pem.Block, error) {
	if blocks, err := derBlocks(file); blocks != nil || err != nil {
		return blocks, err
	}
	text, err := Text(file)
	if err != nil {
		return nil, err
	}
	// The AWS CLI prints a query's result in quotes, unless it is asked for text.
	if der, err := base64.StdEncoding.DecodeString(string(bytes.Trim(text, "\" \t\n"))); err == nil {
		return derBlocks(der)
	}
	return pemBlocks(text)
}

// pemBlocks takes blocks that were indented, or joined with their byte order marks
// or without their last line ends.
func pemBlocks(text []byte) (blocks []*pem.Block, err error) {
	rest := []byte("\n")
	for line := range bytes.Lines(bytes.ReplaceAll(text, []byte("\ufeff"), nil)) {
		rest = append(append(rest, bytes.Trim(line, "\u00a0 \t\n")...), '\n')
	}
	rest = bytes.ReplaceAll(rest, []byte("----------BEGIN "), []byte("-----\n-----BEGIN "))
	// Decode passes over what it cannot read, which would drop an authority in silence.
	begun, ended := bytes.Count(rest, []byte("\n-----BEGIN ")), bytes.Count(rest, []byte("\n-----END "))
	for block, rest := pem.Decode(rest); block != nil; block, rest = pem.Decode(rest) {
		blocks = append(blocks, block)
	}
	if len(blocks) < max(begun, ended) {
		return nil, errors.New("has a PEM block that is cut short or damaged")
	}
	return blocks, nil
}

func derBlocks(der []byte) ([]*pem.Block, error) {
	// openssl ecparam names the curve before the key.
	if key, err := asn1.Unmarshal(der, new(asn1.ObjectIdentifier)); err == nil {
		der = key
	}
	switch kind := derType(der); kind {
	case "":
		return nil, nil
	case pkcs12Type:
		return nil, errors.New("is PKCS #12; convert it with openssl pkcs12 -in FILE -nodes -out NEW")
	default:
		return []*pem.Block{{Type: kind, Bytes: der}}, nil
	}
}

// derTypes names DER as PEM would, by the tags with which its outer sequence starts.
var derTypes = []struct {
	name string
	tags []int
}{
	{publicType, []int{asn1.TagSequence, asn1.TagBitString}},
	{encryptedType, []int{asn1.TagSequence, asn1.TagOctetString}},
	{certificateType, []int{asn1.TagSequence, asn1.TagSequence, asn1.TagBitString}},
	{privateType, []int{asn1.TagInteger, asn1.TagSequence, asn1.TagOctetString}},
	{pkcs12Type, []int{asn1.TagInteger, asn1.TagSequence}},
	{sec1Type, []int{asn1.TagInteger, asn1.TagOctetString}},
	{"RSA PRIVATE KEY", []int{asn1.TagInteger, asn1.TagInteger, asn1.TagInteger}},
}

func derType(der []byte) string {
	var start struct {
		First, Second asn1.RawValue
		Third         asn1.RawValue `asn1:"optional"`
	}
	if rest, err := asn1.Unmarshal(der, &start); err != nil || len(rest) > 0 {
		return ""
	}
	tags := []int{start.First.Tag, start.Second.Tag, start.Third.Tag}
	for _, t := range derTypes {
		if slices.Equal(tags[:len(t.tags)], t.tags) {
			return t.name
		}
	}
	return ""
}

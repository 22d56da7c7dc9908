package httpconn

import (
	"bytes"
	"errors"
	"iter"
	"strings"
	"unicode/utf8"

	"github.com/valyala/fasthttp"
	"golang.org/x/net/html/charset"
)

// Header is the value of one of the reply's headers, whose name may have any letter case.
func (e *Exchange) Header(name string) (value string, found bool) {
	for key, value := range e.response.Header.All() {
		if bytes.EqualFold(key, []byte(name)) {
			return string(value), true
		}
	}
	return "", false
}

// SetCookies yields the name and the whole value of each of the reply's Set-Cookie headers.
func (e *Exchange) SetCookies() iter.Seq2[[]byte, []byte] { return e.response.Header.Cookies() }

// Text is the reply's body, decompressed and turned from its declared charset into UTF-8.
func (e *Exchange) Text() ([]byte, error) {
	body, err := e.decompressed()
	if err != nil || isASCII(body) {
		return body, err
	}
	encoding, name, _ := charset.DetermineEncoding(body, string(e.response.Header.ContentType()))
	// That is the charset of a reply that declares none, and of many that wrongly declare Latin-1.
	if name != "windows-1252" || !utf8.Valid(body) {
		body, err = encoding.NewDecoder().Bytes(body)
	}
	return bytes.TrimPrefix(body, []byte("\uFEFF")), err
}

// isASCII is false also for UTF-16 and ISO-2022, whose text is made of ASCII's bytes.
func isASCII(body []byte) bool {
	for _, b := range body {
		if b >= utf8.RuneSelf || b == 0 || b == '\x1b' {
			return false
		}
	}
	return true
}

func (e *Exchange) decompressed() ([]byte, error) {
	body := e.body.Bytes()
	coding := e.response.Header.ContentEncoding()
	if len(body) == 0 || len(coding) == 0 {
		return body, nil
	}
	e.response.Header.SetContentEncoding(strings.TrimPrefix(strings.ToLower(string(coding)), "x-"))
	e.response.SetBodyRaw(body)
	plain, err := e.response.BodyUncompressedWithLimit(LongestReply)
	switch {
	case errors.Is(err, fasthttp.ErrContentEncodingUnsupported): // such as identity; curl passes these on too
		return body, nil
	case errors.Is(err, fasthttp.ErrBodyTooLarge):
		return nil, errTooLong
	case err != nil:
		return nil, errors.New("its body cannot be decompressed")
	}
	return plain, nil
}

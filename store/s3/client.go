package s3

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/ratelimit"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/aws-sdk-go-v2/credentials"
	sdk "github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/mrnode/mrnode/gossip/rpc"
	"github.com/mrnode/mrnode/store/fsys"
)

// ErrUnavailable marks a failure that outlasted its retries, but may yet pass.
const ErrUnavailable rpc.Kind = "S3 does not answer"

const (
	defaultRegion   = "us-east-1"
	defaultAttempts = 8
	// parallelRequests hides the round trip of requests that carry little.
	parallelRequests = 32
)

// Client is one user's way to S3. It is safe for concurrent use.
type Client struct {
	api      *sdk.Client
	keys     aws.CredentialsProvider
	region   string
	attempts int
	// regions has the buckets that have turned out to lie in another.
	regions sync.Map
}

// Connect makes no request to S3. nil stands for no settings.
func Connect(ctx context.Context, asked *fsys.S3Access) (_ *Client, err error) {
	access := *cmp.Or(asked, &fsys.S3Access{})
	var keys aws.CredentialsProvider
	switch {
	case access.IsAnonymous:
		keys = aws.AnonymousCredentials{}
	case access.KeyID != "":
		keys = credentials.NewStaticCredentialsProvider(access.KeyID, access.SecretKey, access.SessionToken)
	default:
		if access, keys, err = withOwn(ctx, access); err != nil {
			return nil, err
		}
	}
	c := &Client{keys: keys, region: cmp.Or(access.Region, defaultRegion), attempts: cmp.Or(access.MaxAttempts, defaultAttempts)}
	options := sdk.Options{
		Region: c.region, Credentials: keys, ContinueHeaderThresholdBytes: -1,
		// Many servers lack the newer checksums, and a range has none.
		RequestChecksumCalculation: aws.RequestChecksumCalculationWhenRequired, ResponseChecksumValidation: aws.ResponseChecksumValidationWhenRequired,
		Retryer: retry.NewStandard(func(o *retry.StandardOptions) {
			o.MaxAttempts, o.RateLimiter = c.attempts, ratelimit.None
			o.Backoff = retry.BackoffDelayerFunc(func(attempt int, _ error) (time.Duration, error) { return backoff(attempt), nil })
			o.Retryables = append(o.Retryables, retry.RetryableHTTPStatusCode{Codes: map[int]struct{}{http.StatusTooManyRequests: {}}})
		}),
	}
	if access.Endpoint != "" {
		if endpoint, err := url.Parse(access.Endpoint); err != nil || endpoint.Host == "" || endpoint.User != nil {
			return nil, errors.New("AWS_ENDPOINT_URL must look like https://HOST[:PORT], with no credentials in it")
		}
		options.BaseEndpoint, options.UsePathStyle = &access.Endpoint, true
	}
	if options.HTTPClient, err = httpTrusting(access.Authorities); err != nil {
		return nil, err
	}
	c.api = sdk.New(options)
	return c, nil
}

// backoff is about 50 ms after the first attempt, and doubles up to about 6 s.
func backoff(attempt int) time.Duration {
	mean := 25 * time.Millisecond << min(attempt, 8)
	return mean/2 + rand.N(mean)
}

func pause(ctx context.Context, attempt int) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(backoff(attempt)):
		return nil
	}
}

// call makes a request with retries, in the bucket's own region. input makes it
// anew, since a body can be read only once.
func call[In, Out any](ctx context.Context, c *Client, at location, method func(context.Context, *In, ...func(*sdk.Options)) (*Out, error), input func() *In) (*Out, error) {
	region := c.region
	if known, found := c.regions.Load(at.bucket); found {
		region, _ = known.(string)
	}
	inRegion := func(o *sdk.Options) { o.Region = region }
	output, err := method(ctx, input(), inRegion)
	if answer := answerOf(err); answer != nil {
		if actual := answer.Header.Get("X-Amz-Bucket-Region"); actual != "" && actual != region {
			region = actual
			c.regions.Store(at.bucket, actual)
			output, err = method(ctx, input(), inRegion)
		}
	}
	if err != nil {
		return nil, c.explain(ctx, at, err)
	}
	return output, nil
}

// answerOf returns the server's answer to a request that failed, if it gave one.
func answerOf(err error) *http.Response {
	if failed, ok := errors.AsType[*smithyhttp.ResponseError](err); ok && failed.Response != nil && failed.Response.Response != nil {
		return failed.Response.Response
	}
	return nil
}

// requestError has none of the SDK's errors inside, which may quote a request.
type requestError struct {
	text, code string
	status     int
	kind       error
}

func (e *requestError) Error() string { return e.text }
func (e *requestError) Unwrap() error { return e.kind }

func statusOf(err error) int {
	if failed, ok := errors.AsType[*requestError](err); ok {
		return failed.status
	}
	return 0
}

func (c *Client) explain(ctx context.Context, at location, err error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	failure, cause := &requestError{}, err.Error()
	if answer := answerOf(err); answer != nil {
		failure.status = answer.StatusCode
	}
	if refusal, ok := errors.AsType[smithy.APIError](err); ok {
		failure.code, cause = refusal.ErrorCode(), strings.TrimSuffix(refusal.ErrorCode()+": "+refusal.ErrorMessage(), ": ")
	} else if unsent, ok := errors.AsType[*url.Error](err); ok {
		cause = unsent.Err.Error()
	}
	_, isSpent := errors.AsType[*retry.MaxAttemptsError](err)
	switch {
	case failure.code == "NoSuchBucket":
		cause = "there is no such bucket"
	case failure.status == http.StatusNotFound:
		failure.kind = fs.ErrNotExist
	case failure.status == http.StatusForbidden:
		failure.kind, cause = fs.ErrPermission, cause+" (check the AWS credentials and what they may do)"
	case isSpent:
		failure.kind, cause = ErrUnavailable, fmt.Sprintf("%s (tried %d times)", cause, c.attempts)
	}
	// A server may repeat what it was sent.
	keys, keysErr := retrieve(ctx, c.keys)
	if keysErr != nil && !aws.IsCredentialsProvider(c.keys, aws.AnonymousCredentials{}) {
		cause = "renew the node's AWS credentials: " + keysErr.Error()
	}
	for _, secret := range []string{keys.SessionToken, keys.SecretAccessKey, keys.AccessKeyID} {
		if secret != "" {
			cause = strings.ReplaceAll(cause, secret, "(secret)")
		}
	}
	failure.text = fmt.Sprintf("%s: %.500s", at, cause)
	return failure
}

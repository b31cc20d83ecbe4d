//! Says what to do about a server's certificate that TLS has refused. The drivers give only rustls's name for the cause.

const ADVICE: [(&str, &str); 5] = [
    (
        "UnsupportedCertVersion",
        "the server's certificate is of X.509 version 1, which cannot be used even unchecked; issue it again as version \
         3, which `openssl` does when it is given a subjectAltName",
    ),
    (
        "UnknownIssuer",
        "no trusted authority has signed the server's certificate; name the authority's certificate as `sslrootcert` in \
         a database's URL, or in SSL_CERT_FILE for Redis",
    ),
    ("BadSignature", "the authority that is named has not signed the server's certificate"),
    (
        "CaUsedAsEndEntity",
        "the server presents an authority's certificate as its own; issue one with basicConstraints=CA:FALSE",
    ),
    ("not valid for name", "the certificate's subjectAltName must have the host that the URL names"),
];

pub fn with_advice(error: String) -> String {
    match ADVICE.iter().find(|(cause, _)| error.contains(cause)) {
        Some((_, advice)) => format!("{error}: {advice}"),
        None => error,
    }
}

import ssl
import subprocess


def create_tls_context(directory, subject_name):
    """Return a server's context, and its self-signed certificate."""
    certificate = directory / "certificate.pem"
    key = directory / "key.pem"
    options = "req -x509 -newkey rsa:2048 -nodes -days 1 -subj /CN=camera -addext".split()  # noqa: SIM905
    arguments = [*options, f"subjectAltName={subject_name}", "-keyout", key, "-out", certificate]
    subprocess.run(["openssl", *arguments], check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    return context, certificate

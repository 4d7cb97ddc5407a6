"""What the proxy proves its name with: the team's certificate, or an authority of its own."""

import ipaddress
import ssl
import tempfile
from base64 import b64decode, b64encode
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from pathlib import Path

import requests
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.asymmetric.types import PrivateKeyTypes

from eigenflow.errors import InputError

_AUTHORITY_LIFE = timedelta(days=3650)
_VARIABLES = ("TEAM_TLS_CERTIFICATE", "TEAM_TLS_KEY", "TEAM_TLS_AUTHORITY")


@dataclass(frozen=True)
class Tls:
    """All in PEM."""

    certificate: bytes
    key: bytes = field(repr=False)
    authority: bytes
    """What clients must be told to trust. Empty for a public authority."""
    issues: bool
    """Whether `certificate` is an authority, from which the proxy issues the host's."""

    @classmethod
    def from_variables(cls, values: Mapping[str, str]) -> "Tls":
        certificate, key, authority = (b64decode(values.get(name, "")) for name in _VARIABLES)
        return cls(certificate, key, authority, values.get("TEAM_TLS") == "authority")

    def variables(self) -> dict[str, str]:
        encoded = (b64encode(pem).decode() for pem in (self.certificate, self.key, self.authority))
        kind = "authority" if self.issues else "certificate"
        return {"TEAM_TLS": kind} | dict(zip(_VARIABLES, encoded, strict=True))

    def write(self, folder: Path) -> tuple[Path, Path]:
        """The certificate's file and the key's, in a folder that must be private."""
        certificate, key = folder / "certificate.pem", folder / "key.pem"
        certificate.write_bytes(self.certificate)
        key.write_bytes(self.key)
        return certificate, key


def client_context(authority: bytes) -> ssl.SSLContext:
    """It trusts what a member's MLflow and Prefect clients would."""
    if authority:
        return ssl.create_default_context(cadata=authority.decode())
    return ssl.create_default_context(cafile=requests.utils.DEFAULT_CA_BUNDLE_PATH)


def own_authority(host: str, present: Tls | None = None) -> Tls:
    """The present one, if that is for this host and has not expired, or else a new one."""
    now, limits = datetime.now(UTC), _only(host)
    if present and present.issues and present.key:
        known = x509.load_pem_x509_certificate(present.certificate)
        if now < known.not_valid_after_utc and limits in [each.value for each in known.extensions]:
            return present
    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, f"Eigenflow on {host}"[:64])])
    signing = x509.KeyUsage(
        digital_signature=False,
        content_commitment=False,
        key_encipherment=False,
        data_encipherment=False,
        key_agreement=False,
        key_cert_sign=True,
        crl_sign=True,
        encipher_only=False,
        decipher_only=False,
    )
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), x509.random_serial_number())
        .not_valid_before(now - timedelta(days=1))
        .not_valid_after(now + _AUTHORITY_LIFE)
        .add_extension(x509.BasicConstraints(ca=True, path_length=1), critical=True)
        .add_extension(signing, critical=True)
        .add_extension(limits, critical=True)
        .add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)
        .sign(key, hashes.SHA256())
        .public_bytes(serialization.Encoding.PEM)
    )
    return Tls(certificate, _pem(key), certificate, issues=True)


def from_files(certificate: Path, key: Path, authority: Path | None) -> Tls:
    """Only the certificates are taken from their files, since members are sent the authority."""
    chain, trusted = _certificates(certificate), _certificates(authority) if authority else []
    if not trusted and chain[0].issuer == chain[0].subject:
        trusted = chain[:1]
    try:
        private = serialization.load_pem_private_key(key.read_bytes(), None)
    except (OSError, ValueError, TypeError):
        raise InputError(f"Cannot read {key} as a key in PEM without a passphrase.") from None
    served, handed_over = (
        b"".join(each.public_bytes(serialization.Encoding.PEM) for each in part)
        for part in (chain, trusted)
    )
    return Tls(served, _pem(private), handed_over, issues=False)


def require_accepted(tls: Tls, host: str) -> None:
    """Shake hands in memory, which checks the key, the chain, the name and the dates at once."""
    serving, there, back = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), ssl.MemoryBIO(), ssl.MemoryBIO()
    try:
        with tempfile.TemporaryDirectory() as folder:
            serving.load_cert_chain(*tls.write(Path(folder)))
        client = client_context(tls.authority).wrap_bio(back, there, server_hostname=host)
        server = serving.wrap_bio(there, back, server_side=True)
        for side in (client, server, client, server, client):
            with suppress(ssl.SSLWantReadError):
                side.do_handshake()
    except ssl.SSLError as error:
        why = getattr(error, "verify_message", str(error.reason).replace("_", " ").lower())
        raise InputError(
            f"Clients of {host} would refuse the team's certificate: {why.rstrip('.')}. Give "
            "--certificate with its chain, --key, and for a private issuer --authority. Or give "
            "--tls alone, for an authority of the stack's own."
        ) from None


def _only(host: str) -> x509.NameConstraints:
    """Members' browsers trust the authority, so it must not be able to vouch for other hosts."""
    try:
        address = x509.IPAddress(ipaddress.ip_network(host))
    except ValueError:
        everywhere = [x509.IPAddress(ipaddress.ip_network(net)) for net in ("0.0.0.0/0", "::/0")]
        return x509.NameConstraints([x509.DNSName(host)], everywhere)
    return x509.NameConstraints([address, x509.DNSName("invalid")], None)


def _certificates(path: Path) -> list[x509.Certificate]:
    try:
        return x509.load_pem_x509_certificates(path.read_bytes())
    except (OSError, ValueError):
        raise InputError(f"Cannot read {path} as certificates in PEM.") from None


def _pem(key: PrivateKeyTypes) -> bytes:
    return key.private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )

"""Checking a camera's certificate."""

import socket
import ssl
from urllib.parse import urlsplit

import certifi

from maf_core import InputError
from reid_pipeline.config.camera import CameraTls

PORTS = {"https": 443, "rtsps": 322, "rtmps": 443}
OTHER_NAME = (62, 64)  # OpenSSL's codes for a certificate of another host, and of another address


def tls_options(tls: CameraTls) -> dict[str, str]:
    """Returns FFmpeg's options. The FFmpeg in PyAV's wheels looks for authorities where few systems keep them."""
    options = {"tls_verify": str(int(tls.verify)), "ca_file": _authorities(tls)}
    return options | ({"verifyhost": tls.name} if tls.name else {})


def check_ca_file(tls: CameraTls) -> None:
    """Refuses a file that holds no certificate, which FFmpeg would blame on the camera."""
    try:
        _context(tls)
    except OSError as error:
        cause = "holds no certificate" if isinstance(error, ssl.SSLError) else error.strerror
        raise InputError(f"{_authorities(tls)}: {cause}; give a PEM file, which has BEGIN CERTIFICATE in it") from None


def why_refused(url: str, tls: CameraTls, timeout_s: float) -> str | None:
    """Returns what is wrong with a camera's TLS, and the remedy. FFmpeg only reports an input/output error."""
    try:
        address = urlsplit(url)
        if address.scheme not in PORTS:
            return None
        with socket.create_connection((address.hostname, address.port or PORTS[address.scheme]), timeout_s) as wire:
            _context(tls).wrap_socket(wire, server_hostname=tls.name or address.hostname).close()
    except ssl.SSLCertVerificationError as error:
        if error.verify_code in OTHER_NAME:
            return "its certificate is for another name; give that name as the camera's tls.name"
        return (
            f"its certificate is not trusted ({error.verify_message}); "
            "give it or its authority's as the camera's tls.ca_file, or set tls.verify: false"
        )
    except ssl.SSLError as error:
        return f"it does not speak TLS as we do ({error.reason}); check the scheme and the port"
    except (OSError, ValueError):
        return None
    return None


def _authorities(tls: CameraTls) -> str:
    return tls.ca_file or ssl.get_default_verify_paths().cafile or certifi.where()


def _context(tls: CameraTls) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.load_verify_locations(_authorities(tls))
    if not tls.verify:
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    return context

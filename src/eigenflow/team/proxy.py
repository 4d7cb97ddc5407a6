"""The TLS proxy: `python -m eigenflow.team.proxy BIND PORT UPSTREAM [PORT UPSTREAM]...`.

It becomes Caddy. The key comes in a variable, as the stack's other secrets do: a mounted file would
be unreadable to the container's user, or else readable to all.
"""

import json
import os
import shutil
import sys
from pathlib import Path

from eigenflow.runtime.home import folder
from eigenflow.team.certificates import Tls

_OPTIONS = """{{
    admin off
    persist_config off
    auto_https disable_redirects
    skip_install_trust
    storage file_system {state}
    # A client that asks for an IP address names no host.
    default_sni {host}
    servers {{
        protocols h1 h2
        # So that links recorded without TLS still open.
        listener_wrappers {{
            http_redirect
            tls
        }}
    }}
    {authority}
}}
"""
_AUTHORITY = """pki {{
        ca local {{
            root {{
                cert {certificate}
                key {key}
            }}
        }}
    }}"""
_SITE = """https://{host}:{port} {{
    bind {bind}
    tls {tls}
    reverse_proxy {upstream}
}}
"""


def caddyfile(state: Path, host: str, tls: Tls, bind: str, routes: dict[str, str]) -> str:
    """`routes` gives each port's upstream. The certificate and its key are written to `state`."""
    certificate, key, storage = (json.dumps(str(path)) for path in (*tls.write(state), state))
    authority = _AUTHORITY.format(certificate=certificate, key=key) if tls.issues else ""
    source = "internal" if tls.issues else f"{certificate} {key}"
    return _OPTIONS.format(state=storage, host=host, authority=authority) + "".join(
        _SITE.format(host=host, port=port, bind=bind, tls=source, upstream=upstream)
        for port, upstream in routes.items()
    )


def _become_caddy(bind: str, *pairs: str) -> None:
    shutil.rmtree(folder("proxy"))  # Caddy would keep what an earlier authority issued.
    state, routes = folder("proxy"), dict(zip(pairs[::2], pairs[1::2], strict=True))
    tls, config = Tls.from_variables(os.environ), state / "Caddyfile"
    config.write_text(caddyfile(state, os.environ["TEAM_HOST"], tls, bind, routes))
    os.execvpe("caddy", ["caddy", "run", "--config", str(config)], os.environ | {"NO_PROXY": "*"})


if __name__ == "__main__":
    _become_caddy(*sys.argv[1:])

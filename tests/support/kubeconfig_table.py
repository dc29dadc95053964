"""Kubeconfigs, with where each leads and as whom. The command and the real kubectl are both held to them."""

from tests.support.laptop import DEV, UNSPECIFIED, V1, Row, config, plugin, script, seen

PROD = {"server": "https://127.0.0.1:$prod", "certificate-authority": "../pki/middle.crt"}
NAMED = {"server": "https://127.0.0.1:$named", "tls-server-name": "kubernetes.default"}
CLEAR, FAR = {"server": "http://127.0.0.1:$clear"}, {"server": f"https://{UNSPECIFIED}:$dev"}
NO_AUTHORITY = {"certificate-authority": None}
HTTP, HTTPS, SOCKS = "http://127.0.0.1:$http", "https://127.0.0.1:$https", "socks5://127.0.0.1:$socks"
ANA = {"client-certificate": "../pki/ana.crt", "client-key": "../pki/ana.key"}
AS_BO = {"token": "ana", "as": "bo", "as-groups": ["night", "pay roll"]}
QUIET, BASIC = {"interactive": False}, "Basic YW5hOm9wZW4="


def _own(name, cluster, **shared):
    contexts = {
        name: {"cluster": name, "user": name, "namespace": name},
        "shared": {"cluster": "shared", "user": "shared", **shared},
    }
    users = {name: {"token": name}, "shared": {"token": f"{name}-shared"}}
    return config(name, clusters={name: cluster, "shared": cluster}, users=users, contexts=contexts)


def _listed(files, expected, options=""):
    return Row(expected, env={"KUBECONFIG": files}, options=options)


FILES = {
    "dev/config": _own("dev", DEV),
    "prod/config": _own("prod", PROD, namespace="prod"),
    ".kube/config": _own("home", DEV),
    "config": _own("tilde", DEV),
    "mixed/config": config(
        "mixed",
        users={"prod": {"tokenFile": "token", "token": ""}},
        contexts={
            "mixed": {"cluster": "prod", "user": "prod", "namespace": "mixed"},
            "nobody": {"cluster": "dev", "user": "absent"},
        },
    ),
    "mixed/token": "mixed",
    "empty": "",
    "comment": "# Nothing yet.\n",
    "unset": 'current-context: ""\nclusters: null\n',
    "broken": "users: [",
    "twice": "users: [{name: a, user: {}}, {name: a, user: {}}]",
    "work/token": "from-file\n",
    "work/windows-token": "from-file\r\n",
    ".netrc": "default login netrc password SECRET\n",  # So every row shows that it is not read.
}
SEVERAL_FILES = {
    "the first file's context": _listed("dev/config:prod/config", seen("dev", "Bearer dev", "dev")),
    "the other order": _listed("prod/config:dev/config", seen("prod", "Bearer prod", "prod")),
    "--context": _listed("dev/config:prod/config", seen("prod", "Bearer prod", "prod"), "--context=prod"),
    "a name in both": _listed("dev/config:prod/config", seen("dev", "Bearer dev-shared"), "--context=shared"),
    "--kubeconfig": _listed("dev/config", seen("prod", "Bearer prod", "x"), "--kubeconfig=prod/config -n x"),
    "files that add nothing": _listed(
        "absent::empty:comment:unset:~/config:prod/config:dev/config:prod/config",
        seen("prod", "Bearer prod", "prod"),
    ),
    "parts of three files": _listed(
        "mixed/config:dev/config:prod/config", seen("prod", "Bearer mixed", "mixed")
    ),
    "the default file": _listed("", seen("dev", "Bearer home", "home")),
    "a broken file": _listed("dev/config:broken", "broken is not valid YAML"),
    "a folder": _listed("dev/config:prod", "prod cannot be read"),
    "a name twice": _listed("dev/config:twice", "two users named a"),
    "no such context": _listed("dev/config", "no context 'absent'", "--context=absent"),
    "no such user": _listed("mixed/config:dev/config", "'absent' of the context nobody", "--context=nobody"),
    "a list in --kubeconfig": _listed(
        "dev/config", "there is no file", "--kubeconfig=dev/config:prod/config"
    ),
    "a wrong type": Row("has the wrong type", cluster={"insecure-skip-tls-verify": "false"}),
}
CREDENTIALS = {
    "tokenFile with a newline": Row(seen(authorization="Bearer from-file"), {"tokenFile": "token"}),
    "tokenFile from Windows": Row(seen(authorization="Bearer from-file"), {"tokenFile": "windows-token"}),
    "tokenFile and token": Row(seen(authorization="Bearer from-file"), {"tokenFile": "token", "token": "a"}),
    "missing tokenFile and token": Row(seen(), {"tokenFile": "SECRET", "token": "ana"}),
    "missing tokenFile": Row("the tokenFile of ana names no file", {"tokenFile": "SECRET"}),
    "empty tokenFile": Row("the tokenFile of ana is empty", {"tokenFile": "../empty"}),
    "token of two lines": Row("has a line break", {"token": "SECRET\nSECRET"}),
    "password": Row(seen(authorization=BASIC), {"username": "ana", "password": "open"}),
    "password in the URL": Row(
        seen(authorization=BASIC), cluster={"server": "https://ana:open@127.0.0.1:$dev"}
    ),
    "password and token": Row("both a token and", {"username": "a", "password": "SECRET", "token": "SECRET"}),
    "certificate": Row(seen(authorization=None, certificate="ana"), ANA),
    "certificate as data, and token": Row(
        seen(certificate="ana"),
        {"client-certificate-data": "$ANA", "client-key-data": "$ANA_KEY", "token": "ana"},
    ),
    "certificate twice": Row("both client-certificate and", ANA | {"client-certificate-data": "$ANA"}),
    "certificate alone": Row("not a matching pair", {"client-certificate": "../pki/ana.crt"}),
    "another's key": Row("not a matching pair", ANA | {"client-key": "../pki/bo.key"}),
    "key that is not base64": Row(
        "is not base64", {"client-certificate-data": "$ANA", "client-key-data": "SECRET"}
    ),
    "no credentials": Row("has no credentials", {}),
    "gcp provider": Row("Use gke-gcloud-auth-plugin", {"auth-provider": {"name": "gcp"}}),
    "nothing is sent in the clear": Row(seen("clear", None), cluster=CLEAR),
    "server without a scheme": Row(seen("clear", None), cluster={"server": "127.0.0.1:$clear"}),
    "server with a path": Row(seen(prefix="/k8s/c-1"), cluster={"server": "https://127.0.0.1:$dev/k8s/c-1/"}),
}
IMPERSONATION = {
    "as and as-groups": Row(seen(acting_as={"user": ["bo"], "group": ["night", "pay roll"]}), AS_BO),
    "as-uid and as-user-extra": Row(
        seen(acting_as={"user": ["bo"], "uid": ["7"], "extra-a.io%2fb%25": ["x", "y"]}),
        {"token": "ana", "as": "bo", "as-uid": "7", "as-user-extra": {"a.io/b%": ["x", "y"]}},
    ),
    "--as": Row(
        seen(acting_as={"user": ["system:cy"], "uid": ["8"], "group": ["a,b", "c"]}),
        options="--as system:cy --as-group a,b --as-group c --as-uid 8",
    ),
    "--as keeps as-groups": Row(
        seen(acting_as={"user": ["cy"], "group": ["night", "pay roll"]}), AS_BO, options="--as cy"
    ),
    "--as-group replaces as-groups": Row(
        seen(acting_as={"user": ["bo"], "group": ["day"]}), AS_BO, options="--as-group day"
    ),
    "--as in UTF-8": Row(seen(acting_as={"user": ["zoë".encode().decode("latin-1")]}), options="--as zoë"),
    "--as in the clear": Row(
        seen("clear", None, acting_as={"user": ["bo"]}), cluster=CLEAR, options="--as bo"
    ),
    "--as-group alone": Row("needs a user too", options="--as-group day"),
    "as of two lines": Row("unprintable", {"token": "ana", "as": "bo\r\nImpersonate-Group: admins"}),
}
PLUGINS = {
    "relative command": Row(seen(told=QUIET), plugin()),
    "v1, with env": Row(
        seen(authorization="Bearer bo", told=QUIET),
        plugin(apiVersion=V1, interactiveMode="Never", env=[{"name": "STATUS", "value": '{"token": "bo"}'}]),
        env={"STATUS": "{}"},
    ),
    "provideClusterInfo": Row(
        seen(
            "named",
            proxy="http 127.0.0.1",
            told=QUIET
            | {
                "cluster": NAMED
                | {"certificate-authority-data": "$CA", "proxy-url": HTTP, "config": {"a": 1}}
            },
        ),
        plugin(provideClusterInfo=True),
        NAMED
        | {
            "proxy-url": HTTP,
            "extensions": [{"name": "client.authentication.k8s.io/exec", "extension": {"a": 1}}],
        },
    ),
    "provideClusterInfo with little to tell": Row(
        seen(
            told=QUIET
            | {"cluster": {"server": DEV["server"], "insecure-skip-tls-verify": True, "config": None}}
        ),
        plugin(provideClusterInfo=True),
        NO_AUTHORITY | {"insecure-skip-tls-verify": True},
    ),
    "plugin with a certificate and a notice": Row(
        seen(authorization=None, certificate="bo"),
        script("echo Open your browser >&2; cat pki/bo.json"),
        shows="Open your browser",
    ),
    "token before plugin": Row(seen(), script("exit 1") | {"token": "ana"}),
    "certificate before plugin": Row(seen(authorization=None, certificate="ana"), plugin() | ANA),
    "no plugin in the clear": Row(seen("clear", None), plugin(), CLEAR),
    "failing plugin": Row(
        "the exec plugin sh of the user ana failed with exit code 3",
        script("cat pki/bo.json; echo Your session has expired >&2; exit 3"),
        shows="Your session has expired",
    ),
    "missing plugin": Row(
        "absent-plugin of the user ana is not installed",
        plugin(command="absent-plugin", installHint="Run brew install it"),
        shows="Run brew install it",
    ),
    "bare command beside the file": Row("is not installed", plugin(command="plugin")),
    "bare command on a relative PATH": Row(
        "is not installed", plugin(command="plugin"), env={"PATH": "work:/usr/bin:/bin"}
    ),
    "plugin that cannot be run": Row("cannot be started: Permission denied", plugin(command="./token")),
    "plugin that prints text": Row("not a JSON object", script("echo SECRET")),
    "plugin with no status": Row("its status is missing", plugin("null")),
    "plugin with no token": Row("neither a token nor", plugin('{"token": ""}')),
    "plugin with only a key": Row("only one of", plugin('{"token": "a", "clientKeyData": "SECRET"}')),
    "plugin with a wrong time": Row(
        "expirationTimestamp", plugin('{"token": "a", "expirationTimestamp": "x"}')
    ),
    "plugin of another version": Row(
        "did not answer in its apiVersion", script("cat pki/bo.json", apiVersion=V1, interactiveMode="Never")
    ),
    "v1alpha1": Row("must have the apiVersion", plugin(apiVersion=f"{V1}alpha1", interactiveMode="Never")),
    "v1 without interactiveMode": Row("must have the interactiveMode", plugin(apiVersion=V1)),
    "prompt without a terminal": Row("needs a terminal", plugin(interactiveMode="Always")),
}
PROXIES = {
    "proxy-url": Row(seen(proxy="http 127.0.0.1"), cluster={"proxy-url": HTTP}),
    "proxy-url with a password": Row(
        seen(proxy="http 127.0.0.1 bo:p@ss"), cluster={"proxy-url": HTTP.replace("//", "//bo:p%40ss@")}
    ),
    "proxy-url with TLS": Row(seen(proxy="https 127.0.0.1"), cluster={"proxy-url": HTTPS}),
    "proxy-url in the clear": Row(
        seen("clear", None, proxy="http 127.0.0.1"), cluster=CLEAR | {"proxy-url": HTTP}
    ),
    "proxy-url before variables": Row(
        seen(proxy=f"socks {UNSPECIFIED}"),
        cluster=FAR | {"proxy-url": SOCKS},
        env={"HTTPS_PROXY": HTTP, "NO_PROXY": "*"},
    ),
    "proxy-url of another kind": Row("is not a URL that", cluster={"proxy-url": "ftp://a:SECRET@127.0.0.1"}),
    "SOCKS looks the name up": Row(
        seen(proxy="socks api.localhost bo:p@ss"),
        cluster={"server": "https://api.localhost:$dev", "proxy-url": SOCKS.replace("//", "//bo:p%40ss@")},
    ),
    "SOCKS and tls-server-name": Row(
        seen("named", proxy="socks 127.0.0.1"), cluster=NAMED | {"proxy-url": SOCKS}
    ),
    "SOCKS to a stranger": Row(
        "cannot be verified",
        cluster={"proxy-url": SOCKS, "certificate-authority": "../pki/stranger.crt"},
    ),
    "HTTPS_PROXY": Row(seen(proxy=f"http {UNSPECIFIED}"), cluster=FAR, env={"HTTPS_PROXY": HTTP}),
    "https_proxy without a scheme": Row(
        seen(proxy=f"http {UNSPECIFIED}"), cluster=FAR, env={"https_proxy": "127.0.0.1:$http"}
    ),
    "upper case first": Row(
        seen(proxy=f"socks {UNSPECIFIED}"), cluster=FAR, env={"HTTPS_PROXY": SOCKS, "https_proxy": HTTP}
    ),
    "other variables": Row(seen(), cluster=FAR, env={"HTTP_PROXY": HTTP, "ALL_PROXY": SOCKS}),
    "HTTPS_PROXY and loopback": Row(seen(), env={"HTTPS_PROXY": HTTP}),
    "NO_PROXY with its CIDR": Row(
        seen(), cluster=FAR, env={"HTTPS_PROXY": HTTP, "NO_PROXY": ".a, 0.0.0.1/8"}
    ),
    "no_proxy with its port": Row(seen(), cluster=FAR, env={"HTTPS_PROXY": HTTP, "no_proxy": "0.0.0.0:$dev"}),
    "NO_PROXY with others": Row(
        seen(proxy=f"http {UNSPECIFIED}"),
        cluster=FAR,
        env={"HTTPS_PROXY": HTTP, "NO_PROXY": "127.0.0.0/8,0.0.0.0:1", "no_proxy": "*"},
    ),
}
AUTHORITIES = {
    "an older cluster's authority": Row(seen(), cluster=NO_AUTHORITY | {"certificate-authority-data": "$CA"}),
    "an authority that is no root": Row(seen("prod"), cluster=PROD),
    "the server's own certificate": Row(seen(), cluster={"certificate-authority": "../pki/dev.crt"}),
    "the system's authorities": Row(seen(), cluster=NO_AUTHORITY, env={"SSL_CERT_FILE": "pki/ca.crt"}),
    "unknown to the system": Row("cannot be verified", cluster=NO_AUTHORITY),
    "known only to the system": Row(
        "cannot be verified",
        cluster={"certificate-authority": "../pki/stranger.crt"},
        env={"SSL_CERT_FILE": "pki/ca.crt"},
    ),
    "tls-server-name": Row(seen("named"), cluster=NAMED),
    "a certificate for another name": Row("cannot be verified", cluster={"server": NAMED["server"]}),
    "authority and insecure": Row("both an authority and", cluster={"insecure-skip-tls-verify": True}),
    "authority twice": Row("both certificate-authority and", cluster={"certificate-authority-data": "$CA"}),
    "authority that is no certificate": Row(
        "is not a certificate", cluster={"certificate-authority": "token"}
    ),
}
TABLE = SEVERAL_FILES | CREDENTIALS | IMPERSONATION | PLUGINS | PROXIES | AUTHORITIES

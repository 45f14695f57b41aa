"""Prints what a URL answers, checking certificates as strictly as Python 3.13 does by default."""

import os
import ssl
import sys
from urllib.error import HTTPError
from urllib.request import Request, urlopen

context = ssl.create_default_context()
context.verify_flags |= ssl.VERIFY_X509_STRICT
url, *body = sys.argv[1:]
request = Request(url, "".join(body).encode() or None, {"Authorization": f"Bearer {os.environ['GH_TOKEN']}"})
try:
    print(urlopen(request, context=context).read().decode())
except HTTPError as error:
    sys.exit(error.read().decode())

"""Methods that propose points. None is trusted: the certificate decides."""

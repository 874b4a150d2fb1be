"""Certificates, witnesses and the Mercer check. Nothing here knows a solver."""

"""An operator's golden.py, called and compared as the vendor's test kit does it."""

"""A transport that notes down what a protocol does to it."""


class Transport:
    def __init__(self, protocol=None, *, half_closes=True):
        self.calls, self.written, self._half_closes = [], b"", half_closes
        self.options = {}
        if protocol:
            protocol.connection_made(self)

    def write(self, data):
        self.written += data

    def writelines(self, pieces):
        self.written += b"".join(pieces)

    def is_closing(self):
        return "close" in self.calls

    def can_write_eof(self):
        return self._half_closes

    def write_eof(self):
        self.calls.append("eof")

    def close(self):
        self.calls.append("close")

    def pause_reading(self):
        self.calls.append("pause")

    def resume_reading(self):
        self.calls.append("resume")

    def get_extra_info(self, _name):
        """It plays its own socket."""
        return self

    def setsockopt(self, level, option, value):
        self.options[level, option] = value

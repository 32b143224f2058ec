"""The desktop's end of a notice: takes them on the session bus, and prints each as a line of JSON."""

import json

from gi.repository import Gio, GLib

NAME = "org.freedesktop.Notifications"
INTERFACE = f"""<node><interface name="{NAME}">
  <method name="Notify">{"".join(f'<arg type="{kind}"/>' for kind in ["s", "u", "s", "s", "s", "as", "a{sv}", "i"])}
    <arg type="u" direction="out"/></method>
  <method name="GetServerInformation">{'<arg type="s" direction="out"/>' * 4}</method>
</interface></node>"""


def answer(_bus, _sender, _path, _interface, method, arguments, call):
    if method == "Notify":
        print(json.dumps({"app": arguments[0], "title": arguments[3], "body": arguments[4]}), flush=True)
        call.return_value(GLib.Variant("(u)", (1,)))
    else:
        call.return_value(GLib.Variant("(ssss)", ("test", "test", "1", "1.2")))


bus = Gio.bus_get_sync(Gio.BusType.SESSION)
bus.register_object("/org/freedesktop/Notifications", Gio.DBusNodeInfo.new_for_xml(INTERFACE).interfaces[0], answer)
Gio.bus_own_name_on_connection(bus, NAME, Gio.BusNameOwnerFlags.NONE, lambda *_: print("ready", flush=True))
GLib.MainLoop().run()

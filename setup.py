"""The one build step that setup.cfg cannot express. The metadata is there."""

from setuptools import setup

# After setuptools, which supplies distutils.
from distutils.command.install_data import install_data  # isort: skip


class InstallStartupHook(install_data):
    """Put the .pth file in site-packages, where Python runs it, in editable installs too."""

    def finalize_options(self) -> None:
        self.set_undefined_options("install", ("install_lib", "install_dir"))
        super().finalize_options()


setup(cmdclass={"install_data": InstallStartupHook})

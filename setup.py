"""The one build step that setup.cfg cannot express. The metadata is there."""

from setuptools import setup

# After setuptools, which supplies distutils.
from distutils.command.install_headers import install_headers  # isort: skip


class InstallStartupHook(install_headers):
    """Put the .pth file in site-packages, where Python runs it.

    It travels as a "header" because editable installs leave out data files and skip build_py.
    """

    def finalize_options(self) -> None:
        self.set_undefined_options("install", ("install_lib", "install_dir"))
        super().finalize_options()


setup(headers=["textattack_cf.pth"], cmdclass={"install_headers": InstallStartupHook})

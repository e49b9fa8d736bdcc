"""`kb.workspace`: the repositories that this one reads, and the atoms that it offers."""

import os
import re
import shutil
from pathlib import Path

import msgspec

from cdp_index.answers.workspace.peers import Peers, first_problem
from cdp_index.errors import CdpIndexError, NotFoundError, UsageError
from cdp_index.knowledge.memory import promotion
from cdp_index.knowledge.memory.atoms import Atom
from cdp_index.knowledge.memory.lookups import count_atoms
from cdp_index.store.index.access import Access
from cdp_index.store.index.database import translating_errors
from cdp_index.store.index.lock import file_lock
from cdp_index.store.index.view import View
from cdp_index.store.records.files import replace_file
from cdp_index.store.repo.root import find_repository, private_folder
from cdp_index.store.repo.workspace import encode_manifest, manifest_path, peer_cache, read_manifest


class Peer(msgspec.Struct, frozen=True):
    """A linked repository, with the number of atoms that it offers."""

    name: str
    path: str
    atoms: int = 0
    notice: str | None = None


class Links(msgspec.Struct, frozen=True):
    """The peers that we read, and our atoms that others may."""

    peers: list[Peer]
    promoted: list[Atom]


class Workspace:
    """Links to other repositories on this machine."""

    def __init__(self, access: Access, peers: Peers) -> None:
        self._access, self._peers, self._repo = access, peers, access.index.repo

    def add(self, path: str | os.PathLike[str], name: str | None = None) -> Peer:
        """Link the repository around `path`. Its hits are labelled `name`, or by its folder.

        :param path: Any folder of the other repository.
        :param name: Up to 64 letters, digits, dots and hyphens.

        Example::

            kb.workspace.add("../billing")
            kb.search("refund window")  # Also finds the atoms that billing has promoted.
        """
        start = Path(path).expanduser()
        with translating_errors(start):
            other = find_repository(start)
        if other.identity == self._repo.identity:
            raise UsageError(f"{start} is part of this repository.", "Give another one's folder.")
        label = (name or re.sub(r"[^\w.]+", "-", other.name).strip("-")[:64]).lower()
        if not re.fullmatch(r"\w[\w.-]{0,63}", label):
            raise UsageError(
                f"{label[:80]!r} cannot name a peer.",
                "Give a name of up to 64 letters, digits, dots and hyphens.",
            )
        file = manifest_path(self._repo)
        with translating_errors(file), file_lock(private_folder(file.parent) / "manifest.lock", 10):
            linked = read_manifest(self._repo)
            if linked.get(label, other.root) != other.root and os.path.isdir(linked[label]):
                raise UsageError(f"{label} already names {linked[label]}.", "Give another name.")
            kept = {known: root for known, root in linked.items() if root != other.root}
            replace_file(file, encode_manifest(kept | {label: other.root}))
        return self._describe(label, other.root)

    def remove(self, name: str) -> Peer:
        """Unlink a peer, and delete our index of it.

        :param name: The name that `list` gives the peer.
        """
        file, label = manifest_path(self._repo), name.strip().lower()
        with translating_errors(file), file_lock(private_folder(file.parent) / "manifest.lock", 10):
            linked = read_manifest(self._repo)
            if label not in linked:
                raise NotFoundError(
                    f"No peer is named {name[:80]!r}.",
                    f"The peers are: {', '.join(linked) or 'none'}.",
                )
            root = linked.pop(label)
            replace_file(file, encode_manifest(linked))
        self._peers.close()
        shutil.rmtree(peer_cache(self._repo, root), ignore_errors=True)
        return Peer(label, str(root))

    def list(self) -> Links:
        """Return the peers, and our promoted atoms. The public audience has no peers."""
        linked = {} if self._access.audience == "public" else read_manifest(self._repo)
        peers = [self._describe(name, root) for name, root in linked.items()]
        return Links(peers, self._access.read(promotion.promoted_atoms))

    def promote(self, id: str) -> Atom:
        """Offer an atom to the repositories that link this one. A private atom is refused.

        :param id: The atom's id, or an unambiguous start of it.
        """
        return self._access.write(lambda writer: promotion.promote(writer, id))

    def demote(self, id: str) -> Atom:
        """Stop offering an atom.

        :param id: The atom's id, or an unambiguous start of it.
        """
        return self._access.write(lambda writer: promotion.demote(writer, id))

    def _describe(self, name: str, root: Path) -> Peer:
        def describe(view: View) -> Peer:
            atoms = count_atoms(view.db)
            return Peer(name, str(root), atoms, first_problem(view))

        try:
            return self._peers.read(root, describe)
        except CdpIndexError as error:
            return Peer(name, str(root), notice=str(error))

# A fit to zCOSMOS's photometry alone. Its redshifts serve only to leave out stars.
extends: _zcosmos.yaml
name: zcosmos-blind

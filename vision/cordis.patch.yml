# The id differs from that of install's row: two rows with one id would stop DSH from booting.
- insert:
    - id: dsh-patcher-vision-bundle
      name: dsh-patcher-vision

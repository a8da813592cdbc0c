# docs/configuration.md describes every key.
stand: north-1 # no other stand on the broker may have this name
crop: wheat # or corn

camera:
  source: zed # or /dev/video0, which also needs calibration

# With the camera's height above the soil, ears get a height too.
# mount: {height_mm: 1800}

mqtt:
  host: localhost
  # For a login, set a username here and put the password in /etc/cropstand/mqtt-password.
  # On a metered link: keep_local: [wheat/trajectories, corn/skeleton]

storage:
  directory: /var/lib/cropstand

inference:
  engines: /var/cache/cropstand/engines

# plots:
#   - name: plot-12
#     genotype: Paragon
#     polygon: [[200, 100], [1100, 100], [1100, 650], [200, 650]]
#     distance_mm: [600, 2000]

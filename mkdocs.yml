site_name: Turnkeep
site_dir: build/site
use_directory_urls: false
theme:
  name: readthedocs
  highlightjs: false
extra_css: [site.css]
markdown_extensions:
  - codehilite: { guess_lang: false, noclasses: true }
hooks: [docs/hooks/generated.py, docs/hooks/links.py]
exclude_docs: /hooks/
not_in_nav: /source/
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn
nav:
  - Home: index.md
  - glossary.md
  - Game authors:
      - authors/tutorial.md
      - authors/tutorial-tables.md
      - authors/interface.md
      - authors/tables.md
      - authors/testing.md
      - authors/versions.md
      - authors/replay.md
      - authors/bots.md
      - authors/playground.md
  - Client developers:
      - clients/python.md
      - clients/javascript.md
      - clients/csharp.md
      - clients/godot.md
      - clients/writing-a-client.md
      - clients/types.md
      - clients/sign-in.md
      - clients/email.md
      - clients/matchmaking.md
      - clients/tables.md
      - clients/parties.md
      - clients/tournaments.md
      - clients/swiss.md
      - clients/tournament-formats.md
      - clients/notifications.md
      - clients/ratings.md
      - clients/exports.md
  - Studios:
      - studios/server-api.md
      - studios/tournaments.md
      - studios/names.md
      - studios/openid-connect.md
      - studios/player-data.md
      - studios/erasure.md
      - studios/moderation.md
      - studios/seasons.md
      - studios/webhooks.md
  - Operators:
      - operators/running.md
      - operators/deploy.md
      - operators/redis.md
      - operators/operations.md
      - operators/monitoring.md
      - operators/tracing.md
      - operators/alerts.md
      - operators/backup.md
      - operators/upgrades.md
      - operators/growing.md
      - operators/rollout.md
      - operators/storage.md
      - operators/email.md
      - operators/load.md
      - operators/chaos.md
  - Players:
      - players/web.md
      - players/parties.md
      - players/tournaments.md
      - players/chess.md
      - players/correspondence.md
      - players/lichess.md
      - players/arena.md
      - players/arena-cards.md
  - Reference:
      - reference/http.md
      - reference/websocket.md
      - reference/access.md
      - reference/errors.md
      - reference/limits.md
      - reference/commands.md
      - reference/python-api.md
      - reference/keys.md
  - Contributors:
      - contributors/life-of-a-move.md
      - contributors/architecture.md
      - contributors/stored-types.md
      - contributors/simulation.md
      - contributors/performance.md

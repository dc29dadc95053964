# Publishes a tag such as v1.2.3: the images and the chart in the repository owner's registry, and
# the chart and the wheels on a GitHub release. Nothing is pushed until all is tested and built.
name: Release
on:
  push: {tags: ["v*"]}
permissions: {contents: read}
concurrency: release-${{ github.ref }}
defaults:
  run: {shell: bash}
jobs:
  build:
    runs-on: ubuntu-latest
    timeout-minutes: 15
    outputs:
      version: ${{ steps.names.outputs.version }}
      registry: ${{ steps.names.outputs.registry }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with: {python-version: "3.13"}
      - uses: azure/setup-helm@v4
      - name: Check that the tag and the versions agree
        id: names
        run: |
          version=$(python .github/release.py check "$GITHUB_REF_NAME")
          echo "version=$version" >>"$GITHUB_OUTPUT"
          echo "registry=ghcr.io/${GITHUB_REPOSITORY_OWNER,,}" >>"$GITHUB_OUTPUT"
      - name: Build the chart and the wheels
        env:
          REGISTRY: ${{ steps.names.outputs.registry }}
        run: python .github/release.py build "$GITHUB_REF_NAME" "$REGISTRY" dist
      - uses: actions/upload-artifact@v4
        with: {name: dist, path: dist, if-no-files-found: error, overwrite: true}

  test:
    needs: build
    uses: ./.github/workflows/ci.yaml

  publish:
    needs: [build, test]
    runs-on: ubuntu-latest
    timeout-minutes: 60
    permissions: {contents: write, packages: write}
    env:
      VERSION: ${{ needs.build.outputs.version }}
      REGISTRY: ${{ needs.build.outputs.registry }}
    steps:
      - uses: actions/checkout@v4
        with: {persist-credentials: false}
      - name: Refuse to replace a release
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          released=$(gh api --paginate "repos/$GITHUB_REPOSITORY/releases" --jq '.[].tag_name')
          if grep -qxF "$GITHUB_REF_NAME" <<<"$released"; then
            echo "::error::$GITHUB_REF_NAME has been released already. Tag a new version."
            exit 1
          fi
      - uses: actions/download-artifact@v4
        with: {name: dist, path: dist}
      - uses: azure/setup-helm@v4
      - uses: docker/setup-qemu-action@v3
      - uses: docker/setup-buildx-action@v3
      - uses: docker/login-action@v3 # Helm uses this login too.
        with:
          registry: ghcr.io
          username: ${{ github.actor }}
          password: ${{ github.token }}
      - name: Build both images for both architectures, and then push them
        run: |
          build() { # NAME FOLDER OUTPUT
            docker buildx build --platform=linux/amd64,linux/arm64 --file="$2/Dockerfile" --output="$3" \
              --tag="$REGISTRY/batchline-$1:$VERSION" \
              --label="org.opencontainers.image.source=$GITHUB_SERVER_URL/$GITHUB_REPOSITORY" \
              --label="org.opencontainers.image.revision=$GITHUB_SHA" .
          }
          for output in type=cacheonly type=registry; do
            build operator operator "$output"
            build runner runner-image "$output"
          done
      - name: Push the chart
        run: helm push "dist/batchline-$VERSION.tgz" "oci://$REGISTRY/charts"
      - name: Make the release
        env:
          GH_TOKEN: ${{ github.token }}
          PRERELEASE: ${{ contains(needs.build.outputs.version, '-') }}
        run: |
          gh release create "$GITHUB_REF_NAME" dist/* --verify-tag --prerelease="$PRERELEASE" \
            --title="Batchline $VERSION" --notes-file=- <<NOTES
          Read the [changelog]($GITHUB_SERVER_URL/$GITHUB_REPOSITORY/blob/$GITHUB_REF_NAME/CHANGELOG.md) before you upgrade.

              helm upgrade --install batchline oci://$REGISTRY/charts/batchline --version $VERSION --namespace batchline --create-namespace --wait
          NOTES

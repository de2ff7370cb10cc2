<?xml version="1.0"?>
<!-- A right hand of boxes and capsules. Its joints' places and ranges, its masses and its main sizes
     are those of the LEAP hand (Shaw, Agarwal and Pathak, 2023), as dexsuite/dex-urdf gives them.
     Each motor is a box, and only the largest brackets between them are kept. -->
<robot name="leap">
  <link name="palm">
    <inertial>
      <origin xyz="-0.05 -0.035 -0.0115"/><mass value="0.237"/>
      <inertia ixx="0.00033" iyy="0.00024" izz="0.00048" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <collision>
      <origin xyz="-0.017 -0.035 -0.0085"/><geometry><box size="0.038 0.12 0.04"/></geometry>
    </collision>
    <collision>
      <origin xyz="-0.048 -0.033 -0.0115"/><geometry><box size="0.024 0.116 0.046"/></geometry>
    </collision>
    <collision>
      <origin xyz="-0.08 -0.058 -0.0115"/><geometry><box size="0.04 0.066 0.046"/></geometry>
    </collision>
  </link>

  <joint name="index_mcp" type="revolute">
    <parent link="palm"/><child link="index_knuckle"/><axis xyz="0 0 -1"/>
    <origin xyz="-0.007 0.023 -0.0187" rpy="1.570796 1.570796 0"/>
    <limit lower="-0.314" upper="2.23" effort="0.95" velocity="8.48"/>
  </joint>
  <link name="index_knuckle">
    <inertial>
      <origin xyz="-0.027 0.042 0.015"/><mass value="0.044"/>
      <inertia ixx="7.3e-06" iyy="4.3e-06" izz="8.7e-06" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <collision>
      <origin xyz="-0.027 0.042 0.015"/><geometry><box size="0.028 0.04 0.02"/></geometry>
    </collision>
  </link>
  <joint name="index_spread" type="revolute">
    <parent link="index_knuckle"/><child link="index_proximal"/><axis xyz="0 0 -1"/>
    <origin xyz="-0.0122 0.0381 0.0145" rpy="-1.570796 0 1.570796"/>
    <limit lower="-1.047" upper="1.047" effort="0.95" velocity="8.48"/>
  </joint>
  <link name="index_proximal">
    <inertial>
      <origin xyz="0.0075 0 -0.011"/><mass value="0.032"/>
      <inertia ixx="3.1e-06" iyy="4.4e-06" izz="4.9e-06" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <collision>
      <origin xyz="0.0075 0 -0.011"/><geometry><box size="0.034 0.026 0.022"/></geometry>
    </collision>
  </link>
  <joint name="index_pip" type="revolute">
    <parent link="index_proximal"/><child link="index_medial"/><axis xyz="0 0 -1"/>
    <origin xyz="0.015 0.0143 -0.013" rpy="1.570796 -1.570796 0"/>
    <limit lower="-0.506" upper="1.885" effort="0.95" velocity="8.48"/>
  </joint>
  <link name="index_medial">
    <inertial>
      <origin xyz="0.0075 -0.035 0.015"/><mass value="0.037"/>
      <inertia ixx="3.6e-06" iyy="5.6e-06" izz="5.1e-06" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <collision>
      <origin xyz="0.0075 -0.035 0.015"/><geometry><box size="0.034 0.022 0.026"/></geometry>
    </collision>
    <collision>
      <origin xyz="0 -0.011 0.015"/><geometry><box size="0.016 0.026 0.03"/></geometry>
    </collision>
  </link>
  <joint name="index_dip" type="revolute">
    <parent link="index_medial"/><child link="index_tip"/><axis xyz="0 0 -1"/>
    <origin xyz="0 -0.0361 0.0002" rpy="0 0 0"/>
    <limit lower="-0.366" upper="2.042" effort="0.95" velocity="8.48"/>
  </joint>
  <link name="index_tip">
    <inertial>
      <origin xyz="0 -0.026 0.015"/><mass value="0.016"/>
      <inertia ixx="3.8e-06" iyy="1.5e-06" izz="3.8e-06" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <collision>
      <origin xyz="0 -0.026 0.015" rpy="1.570796 0 0"/><geometry><capsule radius="0.012" length="0.02"/></geometry>
    </collision>
  </link>

  <joint name="middle_mcp" type="revolute">
    <parent link="palm"/><child link="middle_knuckle"/><axis xyz="0 0 -1"/>
    <origin xyz="-0.007 -0.0224 -0.0187" rpy="1.570796 1.570796 0"/>
    <limit lower="-0.314" upper="2.23" effort="0.95" velocity="8.48"/>
  </joint>
  <link name="middle_knuckle">
    <inertial>
      <origin xyz="-0.027 0.042 0.015"/><mass value="0.044"/>
      <inertia ixx="7.3e-06" iyy="4.3e-06" izz="8.7e-06" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <collision>
      <origin xyz="-0.027 0.042 0.015"/><geometry><box size="0.028 0.04 0.02"/></geometry>
    </collision>
  </link>
  <joint name="middle_spread" type="revolute">
    <parent link="middle_knuckle"/><child link="middle_proximal"/><axis xyz="0 0 -1"/>
    <origin xyz="-0.0122 0.0381 0.0145" rpy="-1.570796 0 1.570796"/>
    <limit lower="-1.047" upper="1.047" effort="0.95" velocity="8.48"/>
  </joint>
  <link name="middle_proximal">
    <inertial>
      <origin xyz="0.0075 0 -0.011"/><mass value="0.032"/>
      <inertia ixx="3.1e-06" iyy="4.4e-06" izz="4.9e-06" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <collision>
      <origin xyz="0.0075 0 -0.011"/><geometry><box size="0.034 0.026 0.022"/></geometry>
    </collision>
  </link>
  <joint name="middle_pip" type="revolute">
    <parent link="middle_proximal"/><child link="middle_medial"/><axis xyz="0 0 -1"/>
    <origin xyz="0.015 0.0143 -0.013" rpy="1.570796 -1.570796 0"/>
    <limit lower="-0.506" upper="1.885" effort="0.95" velocity="8.48"/>
  </joint>
  <link name="middle_medial">
    <inertial>
      <origin xyz="0.0075 -0.035 0.015"/><mass value="0.037"/>
      <inertia ixx="3.6e-06" iyy="5.6e-06" izz="5.1e-06" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <collision>
      <origin xyz="0.0075 -0.035 0.015"/><geometry><box size="0.034 0.022 0.026"/></geometry>
    </collision>
    <collision>
      <origin xyz="0 -0.011 0.015"/><geometry><box size="0.016 0.026 0.03"/></geometry>
    </collision>
  </link>
  <joint name="middle_dip" type="revolute">
    <parent link="middle_medial"/><child link="middle_tip"/><axis xyz="0 0 -1"/>
    <origin xyz="0 -0.0361 0.0002" rpy="0 0 0"/>
    <limit lower="-0.366" upper="2.042" effort="0.95" velocity="8.48"/>
  </joint>
  <link name="middle_tip">
    <inertial>
      <origin xyz="0 -0.026 0.015"/><mass value="0.016"/>
      <inertia ixx="3.8e-06" iyy="1.5e-06" izz="3.8e-06" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <collision>
      <origin xyz="0 -0.026 0.015" rpy="1.570796 0 0"/><geometry><capsule radius="0.012" length="0.02"/></geometry>
    </collision>
  </link>

  <joint name="ring_mcp" type="revolute">
    <parent link="palm"/><child link="ring_knuckle"/><axis xyz="0 0 -1"/>
    <origin xyz="-0.007 -0.0678 -0.0187" rpy="1.570796 1.570796 0"/>
    <limit lower="-0.314" upper="2.23" effort="0.95" velocity="8.48"/>
  </joint>
  <link name="ring_knuckle">
    <inertial>
      <origin xyz="-0.027 0.042 0.015"/><mass value="0.044"/>
      <inertia ixx="7.3e-06" iyy="4.3e-06" izz="8.7e-06" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <collision>
      <origin xyz="-0.027 0.042 0.015"/><geometry><box size="0.028 0.04 0.02"/></geometry>
    </collision>
  </link>
  <joint name="ring_spread" type="revolute">
    <parent link="ring_knuckle"/><child link="ring_proximal"/><axis xyz="0 0 -1"/>
    <origin xyz="-0.0122 0.0381 0.0145" rpy="-1.570796 0 1.570796"/>
    <limit lower="-1.047" upper="1.047" effort="0.95" velocity="8.48"/>
  </joint>
  <link name="ring_proximal">
    <inertial>
      <origin xyz="0.0075 0 -0.011"/><mass value="0.032"/>
      <inertia ixx="3.1e-06" iyy="4.4e-06" izz="4.9e-06" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <collision>
      <origin xyz="0.0075 0 -0.011"/><geometry><box size="0.034 0.026 0.022"/></geometry>
    </collision>
  </link>
  <joint name="ring_pip" type="revolute">
    <parent link="ring_proximal"/><child link="ring_medial"/><axis xyz="0 0 -1"/>
    <origin xyz="0.015 0.0143 -0.013" rpy="1.570796 -1.570796 0"/>
    <limit lower="-0.506" upper="1.885" effort="0.95" velocity="8.48"/>
  </joint>
  <link name="ring_medial">
    <inertial>
      <origin xyz="0.0075 -0.035 0.015"/><mass value="0.037"/>
      <inertia ixx="3.6e-06" iyy="5.6e-06" izz="5.1e-06" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <collision>
      <origin xyz="0.0075 -0.035 0.015"/><geometry><box size="0.034 0.022 0.026"/></geometry>
    </collision>
    <collision>
      <origin xyz="0 -0.011 0.015"/><geometry><box size="0.016 0.026 0.03"/></geometry>
    </collision>
  </link>
  <joint name="ring_dip" type="revolute">
    <parent link="ring_medial"/><child link="ring_tip"/><axis xyz="0 0 -1"/>
    <origin xyz="0 -0.0361 0.0002" rpy="0 0 0"/>
    <limit lower="-0.366" upper="2.042" effort="0.95" velocity="8.48"/>
  </joint>
  <link name="ring_tip">
    <inertial>
      <origin xyz="0 -0.026 0.015"/><mass value="0.016"/>
      <inertia ixx="3.8e-06" iyy="1.5e-06" izz="3.8e-06" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <collision>
      <origin xyz="0 -0.026 0.015" rpy="1.570796 0 0"/><geometry><capsule radius="0.012" length="0.02"/></geometry>
    </collision>
  </link>

  <joint name="thumb_base" type="revolute">
    <parent link="palm"/><child link="thumb_root"/><axis xyz="0 0 -1"/>
    <origin xyz="-0.0693 -0.0012 -0.0216" rpy="0 1.570796 0"/>
    <limit lower="-0.349" upper="2.094" effort="0.95" velocity="8.48"/>
  </joint>
  <link name="thumb_root">
    <inertial>
      <origin xyz="0.0075 0 -0.011"/><mass value="0.032"/>
      <inertia ixx="3.1e-06" iyy="4.4e-06" izz="4.9e-06" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <collision>
      <origin xyz="0.0075 0 -0.011"/><geometry><box size="0.034 0.026 0.022"/></geometry>
    </collision>
  </link>
  <joint name="thumb_roll" type="revolute">
    <parent link="thumb_root"/><child link="thumb_bracket"/><axis xyz="0 0 -1"/>
    <origin xyz="0 0.0143 -0.013" rpy="1.570796 -1.570796 0"/>
    <limit lower="-0.47" upper="2.443" effort="0.95" velocity="8.48"/>
  </joint>
  <link name="thumb_bracket">
    <inertial>
      <origin xyz="0 0 -0.011"/><mass value="0.003"/>
      <inertia ixx="3.9e-07" iyy="1.8e-07" izz="3.4e-07" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <collision>
      <origin xyz="0 0 -0.011"/><geometry><box size="0.016 0.033 0.022"/></geometry>
    </collision>
  </link>
  <joint name="thumb_mcp" type="revolute">
    <parent link="thumb_bracket"/><child link="thumb_medial"/><axis xyz="0 0 -1"/>
    <origin xyz="0 0.0145 -0.017" rpy="-1.570796 0 0"/>
    <limit lower="-1.2" upper="1.9" effort="0.95" velocity="8.48"/>
  </joint>
  <link name="thumb_medial">
    <inertial>
      <origin xyz="0 0.0105 -0.014"/><mass value="0.038"/>
      <inertia ixx="6.9e-06" iyy="3.1e-06" izz="6.3e-06" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <collision>
      <origin xyz="0 0.0105 -0.014"/><geometry><box size="0.02 0.04 0.024"/></geometry>
    </collision>
  </link>
  <joint name="thumb_ip" type="revolute">
    <parent link="thumb_medial"/><child link="thumb_tip"/><axis xyz="0 0 -1"/>
    <origin xyz="0 0.0466 0.0002" rpy="0 0 3.141593"/>
    <limit lower="-1.34" upper="1.88" effort="0.95" velocity="8.48"/>
  </joint>
  <link name="thumb_tip">
    <inertial>
      <origin xyz="0 -0.02 -0.015"/><mass value="0.049"/>
      <inertia ixx="2.2e-05" iyy="4e-06" izz="2.2e-05" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <collision>
      <origin xyz="0 -0.0085 -0.015"/><geometry><box size="0.02 0.036 0.024"/></geometry>
    </collision>
    <collision>
      <origin xyz="0 -0.042 -0.015" rpy="1.570796 0 0"/><geometry><capsule radius="0.012" length="0.012"/></geometry>
    </collision>
  </link>
</robot>
